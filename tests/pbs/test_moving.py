"""A script that moves between schedulers means what it did, or says what it lost. tests/integration runs some."""

import pytest

from clusters.models import Cluster
from tests.pbs.test_composer import client, edit, move  # noqa: F401


@pytest.fixture
def moved(move):  # noqa: F811
    def moved(text, shebang="#!/bin/bash\n"):
        way = ("lab", "pbs-sample") if text.startswith("#SBATCH") else ("pbs-sample", "lab")
        editor = move(f"{shebang}{text}\n", *way)
        editor.script, editor.job = editor.draft.script, editor.reading.components[0]
        editor.said = " ".join(problem["message"] for problem in editor.problems())
        return editor

    return moved


@pytest.mark.parametrize(
    ("given", "written"),
    [("[0-4]", "0-4"), ("[0-4]%2", "0-4%2"), ("[0-4%2]", "0-4%2"), ("1,3,5", "1-5:2"), ("4-6,1-3%0", "1-6")],
)
def test_evenly_spaced_indices_stay_an_array(moved, given, written):
    editor = moved(f"#SBATCH --array={given}\n./step $SLURM_ARRAY_TASK_ID")
    assert (editor.job.options["-J"], editor.said) == (written, "")


def test_what_pbs_cannot_make_of_an_array_is_noted(moved):
    assert "--array=1,2,4" in moved("#SBATCH -a 1,2,4").said
    Cluster.objects.filter(slug="pbs-sample").update(version="14.1.0")
    assert "converted: 1-9%2" in moved("#SBATCH -a 1-9%2").said


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("#SBATCH -a 1-3\npython step.py", "export SLURM_ARRAY_TASK_ID=$PBS_ARRAY_INDEX\npython step.py"),
        (
            "#SBATCH -c 2\nNCPUS=$((SLURM_CPUS_PER_TASK * 2))\necho $SLURM_CPUS_PER_TASK",
            "export SLURM_CPUS_PER_TASK=$NCPUS\nNCPUS=$((SLURM_CPUS_PER_TASK * 2))\necho $SLURM_CPUS_PER_TASK",
        ),
        (
            "#SBATCH -a 1-2\nSLURM_ARRAY_TASK_ID=${SLURM_ARRAY_TASK_ID:-0}\necho $((8/SLURM_ARRAY_TASK_ID))",
            "PBS_ARRAY_INDEX=${PBS_ARRAY_INDEX:-0}\necho $((8/PBS_ARRAY_INDEX))",
        ),
        (
            "#PBS -N a\ncat ./PBS_JOBID PBS_JOBID.txt >$PBS_JOBID.txt",
            "cat ./PBS_JOBID PBS_JOBID.txt >$SLURM_JOB_ID.txt",
        ),
    ],
)
def test_variables_keep_their_values(moved, text, ending):
    assert moved(text).script.endswith(f"{ending}\n")


@pytest.mark.parametrize(
    ("text", "shebang", "said"),
    [
        ("#SBATCH -n 4\nSLURM_NTASKS=${SLURM_NTASKS:-1}", "#!/bin/bash\n", "does not set SLURM_NTASKS"),
        ("#PBS -N a\nwc -l $PBS_NODEFILE", "#!/bin/sh\n", "does not set PBS_NODEFILE"),
        ("#PBS -N a\nMACHINEFILE=mine\nsort $PBS_NODEFILE", "#!/bin/bash\n", "does not set PBS_NODEFILE"),
        ("#PBS -N a\ncp in $TMPDIR", "#!/bin/bash\n", "converted: $TMPDIR"),
        ("#PBS -l nodes=1:ppn=2+1:ppn=1\necho $PBS_NP", "#!/bin/bash\n", "does not set PBS_NP"),
        ("#PBS -N a\n#SBATCH --exclusive", "#!/bin/bash\n", "converted: SBATCH --exclusive"),
    ],
)
def test_what_has_no_equivalent_is_said(moved, text, shebang, said):
    assert said in moved(text, shebang).said


def test_no_shell_command_is_put_into_another_language(moved):
    editor = moved("#SBATCH -D /data\nprint(1)", "#!/usr/bin/env python3\n")
    compile(editor.script, "job", "exec")
    assert "converted: cd /data" in editor.said
    assert moved("#PBS -S /bin/tcsh\necho $PBS_JOBID", "").script.startswith("#!/bin/tcsh\n")


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("#SBATCH -o log -e log", ("log", None, "oe")),
        ("#SBATCH -D /data -o log -e /logs/err", ("/data/log", "/logs/err", None)),
        ("#SBATCH -a 5 -o log.%a", ("log.5", None, "oe")),
        ("#PBS -o result.csv", ("result.csv", "slurm-%j.err", None)),
        ("#PBS -o log -j oe", ("log", None, None)),
    ],
)
def test_output_goes_where_it_did(moved, text, files):
    job = moved(text).job
    assert (job.stdout, job.stderr, job.join) == files


def test_exclusive_use_in_the_old_spelling_is_kept(moved, edit):  # noqa: F811
    text = "#PBS -l nodes=1:ppn=2#excl"
    job = moved(text).job
    assert (job.nodes, job.tasks_per_node, job.exclusive) == (1, 2, True)
    [problem] = edit(f"{text}\n")["problems"]
    assert "place=excl" in edit(f"{text}\n", "fix", problem["key"])["script"]
