import json

import pytest

from clusters.schedulers import DIALECTS
from clusters.schedulers.scripts import Flavour
from jobs.composer.checks.messages import describe
from tests.oracle import as_sbatch_prints, comparable
from tests.support import public_file

slurm = DIALECTS["slurm"]


def read(header, **flavour):
    return slurm.read(f"#!/bin/bash\n{header}\n", Flavour(**flavour))


def errors(reading):
    return [problem.code for problem in reading.problems if problem.severity == "error"]


def public_headers():
    rows = map(json.loads, public_file("headers.jsonl").read_text().splitlines())
    return [row for row in rows if row["scheduler"] == "slurm"]


def test_every_public_header_is_read_as_sbatch_read_it():
    for row in public_headers():
        reading, recorded = slurm.read(row["text"], Flavour("22.05.8")), row["sbatch"]
        if recorded["parsed"]:
            assert errors(reading) == [], row["id"]
            ours = [as_sbatch_prints(component, "/home/alice") for component in reading.components]
            assert ours == [comparable(component) for component in recorded["components"]], row["id"]
        elif "generic resource" not in recorded["message"] and "DOS line" not in recorded["message"]:
            # An unknown GRES is that cluster's refusal, and line ends are converted before a script is read.
            assert errors(reading), row["id"]


def test_every_public_header_survives_a_change_and_its_undoing():
    for row in public_headers():
        script = row["text"].replace("\r\n", "\n")
        changed = slurm.set_field(script, 0, "dependency", "afterok:1", Flavour())
        assert changed.replace("#SBATCH --dependency=afterok:1\n", "") == script
        assert slurm.set_field(changed, 0, "dependency", None, Flavour()) == script


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            "-N2 -n 8 -c4 --part gpu --job='a b' # -N 9",
            {"nodes": 2, "tasks": 8, "cpus_per_task": 4, "partition": "gpu", "name": "a b"},
        ),
        ("-HOt5 -J first -J a#b", {"time_seconds": 300, "name": "a"}),
        ("-t 1:30", {"time_seconds": 120}),
        ("-t 2-3", {"time_seconds": 183600}),
        ("-t UNLIMITED --mem=0", {"time_seconds": 0, "memory_mib": 0}),
        ("--mem=2gb --nodes=2-4", {"memory_mib": 2048, "nodes": 2, "max_nodes": 4}),
        ("--mem-per-cpu=1025k", {"memory_mib": None, "memory_per_cpu_mib": 2}),
        ("--gres=gpu", {"gpus_per_node": 1, "gpu_type": None}),
        ("--gres=gpu:a100", {"gpus_per_node": 1, "gpu_type": "a100"}),
        ("--gres=nvme:1,gpu:2080:2", {"gpus_per_node": 2, "gpu_type": "2080"}),
        ("--gres=gpu:v100:1,gpu:t4:2", {"gpus_per_node": 3, "gpu_type": None}),
        ("--gpus-per-node=a100:4", {"gpus_per_node": 4, "gpu_type": "a100"}),
        ("-G a100:8", {"gpus_per_node": None, "gpus": 8, "gpu_type": "a100"}),
        ("--gpus-per-task=1 --gpus-per-socket=2", {"gpus_per_task": 1, "gpus_per_socket": 2}),
        ("--tres-per-task=cpu=2,gres/gpu:t4=1", {"gpus_per_task": 1, "gpu_type": "t4"}),
        ("-N 1\n#YBATCH -r dgx-a100_2", {"size": "dgx-a100_2"}),
        ("-J slurm\n#PBS -N pbs -l walltime=2:00:00,nodes=3:ppn=4", {"name": "pbs", "time_seconds": 7200, "nodes": 3}),
    ],
)
def test_spellings(options, expected):
    reading = read(f"#SBATCH {options}")
    assert errors(reading) == []
    assert expected.items() <= vars(reading.components[0]).items()


def test_options_and_abbreviations_depend_on_the_version_and_the_site():
    assert errors(read("#SBATCH --res=x", version="22.05.8")) == errors(read("#SBATCH --res=x")) == []
    assert errors(read("#SBATCH --res=x", version="24.05.1")) == ["ambiguous_option"]
    assert errors(read("#SBATCH --stepmgr", version="22.05.8"))
    assert errors(read("#SBATCH --image ubuntu --x11", site_options=["image=", "x11"])) == []


@pytest.mark.parametrize(
    ("options", "taken_by", "refused_by"),
    [
        ("--get-user-env=10L", "24.11.5", "25.05.0"),
        ("--requeue=expedite", "25.11.0", "25.05.0"),
        ("--mem-update=10@5 --container-type=oci", "26.05.0", "25.11.0"),
        ("--gres=gpu:1 --gpus-per-node=1", "25.11.0", "26.05.0"),
    ],
)
def test_the_releases_that_no_sandbox_runs_are_read_as_their_source_says(options, taken_by, refused_by):
    assert errors(read(f"#SBATCH {options}", version=taken_by)) == errors(read(f"#SBATCH {options}")) == []
    assert errors(read(f"#SBATCH {options}", version=refused_by))


@pytest.mark.parametrize(("cores", "resources"), [(8, "cpu=8,gres/gpu=1"), (None, "gres/gpu=1")])
def test_cores_in_tres_per_task_are_read_and_changed_there(cores, resources):
    script = "#!/bin/bash\n#SBATCH -c 4\n#SBATCH --tres-per-task=cpu=4,gres/gpu=1\n"
    changed = slurm.set_field(script, 0, "cpus_per_task", cores, Flavour())
    assert changed == f"#!/bin/bash\n#SBATCH --tres-per-task={resources}\n"
    assert slurm.read(changed, Flavour()).components[0].cpus_per_task == cores


@pytest.mark.parametrize(
    ("mistake", "code", "mended"),
    [
        ("#SBATCH --partiton=gpu # here", "misspelt_option", "#SBATCH --partition=gpu # here"),
        ("#SBATCH --cpus_per_task 4", "misspelt_option", "#SBATCH --cpus-per-task 4"),
        ("#SBATCH –nodes=2 –p gpu", "pasted_character", "#SBATCH --nodes=2 -p gpu"),
        ("#SBATCH\u00a0--nodes=2", "pasted_character", "#SBATCH --nodes=2"),
        ("#SBATCH -p gpu\u00a0", "pasted_character", "#SBATCH -p gpu "),
        ("#SBATCH -J “my job”", "pasted_character", '#SBATCH -J "my job"'),
        (
            "#SBATCH –job-name=Bob’s –pgpu --comment='“a”' # 1–2",
            "pasted_character",
            "#SBATCH --job-name=Bob’s -pgpu --comment='“a”' # 1–2",
        ),
        ("#SBATCH nodes=1", "missing_hyphens", "#SBATCH --nodes=1"),
        ("#SBATCH -J my big job -N 2", "unquoted_space", '#SBATCH -J "my big job" -N 2'),
        ("#SBATCH --nodes = 2", "spaced_equals", "#SBATCH --nodes=2"),
        ("#SBATCH --mem=1.5G", "bad_memory", "#SBATCH --mem=1536M"),
        ("#SBATCH --time=2h", "bad_time", "#SBATCH --time=02:00:00"),
        ("#SBATCH -n=28", "bad_count", "#SBATCH -n28"),
        ("#SBATCH -p=gpu", "equals_after_letter", "#SBATCH -pgpu"),
        ("#SBATCH -partition=gpu", "one_hyphen", "#SBATCH --partition=gpu"),
        ("#SBATCH --mem=1G --mem-per-cpu=2G", "conflict", "#SBATCH --mem-per-cpu=2G"),
        ("#SBATCH -o $USER/${SLURM_JOB_ID}.out", "variable_in_directive", "#SBATCH -o %u/%j.out"),
        ("#SBATCH -N 1\ncd x\n#SBATCH -t 5", "late_directive", "#SBATCH -N 1\n#SBATCH -t 5\ncd x"),
        ("  #sbatch -t 5", "nearly_a_directive", "#SBATCH -t 5"),
        ("#PBS -q long\n#PBS -V", "foreign_directive", "##PBS -q long\n##PBS -V"),
        ("#SBATCH packjob", "packjob", "#SBATCH hetjob"),
        (
            "echo $SLURM_ARRAY_TASKID ${SLURM_ARRAY_TASKID}",
            "misspelt_variable",
            "echo $SLURM_ARRAY_TASK_ID ${SLURM_ARRAY_TASK_ID}",
        ),
        ("export CUDA_VISIBLE_DEVICES=0,1", "sets_cuda_devices", ": # export CUDA_VISIBLE_DEVICES=0,1"),
    ],
)
def test_a_mistake_is_named_once_and_mended(mistake, code, mended):
    [problem] = read(mistake).problems
    assert (problem.code, all(describe(problem))) == (code, True)
    assert problem.fix() == f"#!/bin/bash\n{mended}\n"
    assert read(mended).problems == []


def test_a_first_line_is_added_or_moved_up():
    assert slurm.read("#SBATCH -N1\n", Flavour()).problems[0].fix() == "#!/bin/bash\n#SBATCH -N1\n"
    assert slurm.read("# note\n#!/bin/ksh\nls\n", Flavour()).problems[0].fix() == "#!/bin/ksh\n# note\nls\n"


@pytest.mark.parametrize(
    "sound",
    [
        "# SBATCH -t 5\n##SBATCH -t 5",
        "#SBATCH -J 'naïve – run' # a “comment”",
        "cat >other.sh <<'END'\n#SBATCH -t 5\nEND",
        "SLURM_JOB_TAG=x; echo $SLURM_JOB_TAG $SLURM_NTASKS_PACK_GROUP_0 $SLURM_TMPDIR",
        "export CUDA_VISIBLE_DEVICES=$SLURM_LOCALID",
    ],
)
def test_what_is_sound_gets_no_warning(sound):
    assert read(sound).problems == []


@pytest.mark.parametrize(
    ("before", "field", "value", "after"),
    [
        ("#SBATCH -t   5  # short", "time_seconds", 5400, "#SBATCH -t   01:30:00  # short"),
        ("#SBATCH -N2 --part=a -J x", "partition", "b", "#SBATCH -N2 --part=b -J x"),
        ("#SBATCH -J a\n#SBATCH -J b", "name", 'c "d" #', '#SBATCH -J a\n#SBATCH -J "c \\"d\\" #"'),
        ("#SBATCH -J a\n# note\n#SBATCH -N1 -J b", "name", None, "# note\n#SBATCH -N1"),
        ("#SBATCH -HN 2 # two", "nodes", None, "#SBATCH -H # two"),
        ("#SBATCH -N 2 # two", "nodes", None, "#SBATCH # two"),
        ("#SBATCH --odd=1\n\nls", "exclusive", True, "#SBATCH --odd=1\n#SBATCH --exclusive\n\nls"),
        ("#SBATCH --gres=gpu:t4:1,nvme:9", "gpus_per_node", 2, "#SBATCH --gres=gpu:t4:2,nvme:9"),
        ("#SBATCH --gres=gpu:1,nvme:9", "gpus_per_node", None, "#SBATCH --gres=nvme:9"),
        ("#SBATCH --gpus-per-node 4", "gpu_type", "a100", "#SBATCH --gpus-per-node a100:4"),
        ("#SBATCH -N 2-8", "nodes", 3, "#SBATCH -N 3-8"),
        ("#SBATCH -G t4:4", "gpu_type", None, "#SBATCH -G 4"),
    ],
)
def test_a_field_patches_only_its_own_directive(before, field, value, after):
    assert slurm.set_field(f"#!/bin/sh\n{before}\n", 0, field, value, Flavour()) == f"#!/bin/sh\n{after}\n"


def test_each_component_is_patched_in_its_own_place():
    script = slurm.add_component("#!/bin/sh\n#SBATCH -N1 -t5\nls", Flavour())
    script = slurm.set_field(script, 1, "nodes", 3, Flavour())

    assert [(c.nodes, c.time_seconds) for c in slurm.read(script, Flavour()).components] == [(1, 300), (3, 300)]
    assert slurm.remove_component(script, 1, Flavour()) == "#!/bin/sh\n#SBATCH -N1 -t5\nls"
