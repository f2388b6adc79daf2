"""Scripts as people have them, opened or moved in the composer, and then run by the sandbox's Slurm."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from clusters.schedulers import DIALECTS
from clusters.schedulers.scripts import Flavour
from jobs.models import Job
from tests.integration.test_script_oracle import sbatch_reads
from tests.support import ROOT

SCRIPTS = ROOT / "tests/inputs/scripts"


@pytest.fixture
def run(lab, member, as_user):
    """Uploads a script, converts it if it is for PBS, and submits it from ~/work. Gives the problems and the job."""
    lab.run("poll")
    client, page = as_user(member.user), f"/jobs/new/{lab.cluster.slug}/edit/"
    lab.sh(member.name, "mkdir ~/work && echo data >~/work/input")

    def run(data):
        answer = client.post(page, {"script": "", "action": "upload", "upload": SimpleUploadedFile("job.sh", data)})
        if b"#PBS" in data:
            [problem] = answer.context["editor"].problems()
            answer = client.post(page, {"script": answer.json()["script"], "action": "fix", "target": problem["key"]})
        problems = [problem["message"] for problem in answer.context["editor"].problems()]
        sent = client.post(
            f"/jobs/new/?cluster={lab.cluster.slug}", {"script": answer.json()["script"], "folder": "~/work"}
        )
        assert sent.status_code == 302, sent.context["editor"].problems()
        lab.send()
        return problems, Job.objects.filter(login=member, parent=None).exclude(pk__in=seen).get()

    def run_each(*scripts):
        results = []
        for data in scripts:
            results.append(run(data))
            seen.append(results[-1][1].pk)
        return [(problems, lab.output(lab.until(job, "completed", "follow")), job) for problems, job in results]

    seen = []
    return run_each


def saved(name):
    return (SCRIPTS / name).read_bytes()


def test_what_sbatch_takes_runs_with_no_complaint(lab, member, run):
    site_variable = saved("false-warnings.sh").replace(b"cp input", b"echo")  # This site does not set it.
    at_most, warned, latin_1 = run(saved("nodes-at-most.sh"), site_variable, saved("latin1-comment.sh"))
    assert at_most[0] == warned[0] == latin_1[0] == []
    assert latin_1[1] == "hi\n"
    kept = lab.sh(member.name, 'od -An -v -tx1 ~/.cluster-portal/jobs/"$1"/job.sh', str(latin_1[2].pk))
    assert bytes.fromhex(kept) == saved("latin1-comment.sh")


def test_a_pbs_script_does_on_slurm_what_it_did(lab, member, run):
    home, host = lab.sh(member.name, "echo ~"), lab.sh(member.name, "hostname")
    expected = {
        saved("workdir-reassigned.pbs"): f"{home}/work\n",
        saved("torque-variables.pbs"): "threads=4 ranks=4\n",
        saved("late-pbs-line.pbs"): f"{host}\n",
        b"#PBS -l nodes=1\necho $PBS_NUM_PPN $PBS_NP $PBS_NUM_NODES\n": "1 1 1\n",
        b"#PBS -l select=1:ncpus=3\npwd; echo $((NCPUS - 1)) $OMP_NUM_THREADS\n": f"{home}\n2 3\n",
        b"#PBS -l select=1:ncpus=2\nNCPUS=${NCPUS:-9}\necho $NCPUS\n": "2\n",
        b"#PBS -l nodes=1:ppn=2\nMACHINEFILE=$PBS_NODEFILE\nwc -l <$MACHINEFILE\n": "2\n",
        b"#PBS -N a\ncat <<END\n#PBS -Z next\nEND\n": "#PBS -Z next\n",
    }
    assert [result[:2] for result in run(*expected)] == [([], output) for output in expected.values()]


@pytest.mark.parametrize(
    ("option", "taken", "refused"),
    [
        ("nodes", ["-4", "-0", "0-2", "02"], ["2-", "-", "--2", "2-1"]),
        ("array", ["[0-4]", "[1,2],[4-5]", "1, 2", ",1", "1,,2", "1-3%", "+1", ""], ["3-1", "1-", "1 2", "{1..3}"]),
    ],
)
def test_odd_values_are_refused_only_if_slurm_refuses_them(sandbox, option, taken, refused):
    for value in taken + refused:
        script = f'#!/bin/bash\n#SBATCH --{option}="{value}"\ntrue\n'
        theirs = sandbox.run(sandbox.layout.owner, "sbatch", "--test-only", stdin=script).returncode == 0
        ours = not DIALECTS["slurm"].read(script, Flavour()).problems
        assert ours == theirs == (value in taken), value


def test_no_least_count_of_nodes_is_one(sandbox):
    script = saved("nodes-at-most.sh").decode()
    [job] = DIALECTS["slurm"].read(script, Flavour()).components
    assert sbatch_reads(sandbox, script)[0]["nodes"] == f"{job.nodes}-{job.max_nodes}" == "1-4"
