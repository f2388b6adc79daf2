"""Work in scratch and the other blocks that clean up, as real PBS jobs that are stopped in each way."""

import re

import pytest

from jobs.models import Snippet
from jobs.submission.services import cancel_job
from tests.integration.work import Work
from tests.pbs.conftest import live_only

pytestmark = live_only

BEGUN = 'touch "$WORK/begun"'
TWO_HOSTS = {"nodes": 2, "placement": "scatter"}


@pytest.fixture
def work(pbs, member, client):
    assert (pbs.run("poll"), pbs.run("catalog")) == ("", "")
    return Work(pbs, member, client)


@pytest.fixture
def stage(pbs, work):
    def submit(commands, fields=(), blocks=(), **settings):
        script = pbs.script(commands, **{"partition": "pair", "time_seconds": 120, "join": "oe", **dict(fields)})
        return work.start(script, {"staging": {"margin": 10, **settings}, **dict(blocks)})

    return submit


@pytest.mark.parametrize("ending", ["completed", "failed", "cancelled", "timeout"])
def test_two_hosts_send_their_results_home_and_undo_their_settings(pbs, work, stage, member, ending):
    note = 'echo "{} $HOSTNAME" >>"$WORK/notes"'
    Snippet.objects.create(cluster=pbs.cluster, slug="note", apply=note.format("on"), restore=note.format("off"))
    work.sh("echo seed >input")
    rest = {"completed": "exit", "failed": "exit 3"}.get(ending, "trap 'sleep 2; echo saved >late' TERM; sleep 300")
    commands = (
        f"""pbsdsh -- sh -c 'cd "$0"; cp input "result-$(uname -n)"' "$PWD"; echo more >>input; {BEGUN}; {rest}"""
    )
    limit = 20 if ending == "timeout" else 120
    job = stage(commands, TWO_HOSTS | {"time_seconds": limit}, {"site-note": {}}, inputs="input")
    if ending == "cancelled":
        work.wait_for("begun")
        cancel_job(job, member.user)
    output = work.output(job, ending)

    assert work.sh("cat result-a6500g10 result-cn2") == "seed\nseed", output
    assert work.sh("cat input") == ("seed\nmore" if ending == "completed" else "seed")
    assert ending in ("completed", "failed") or work.sh("cat late") == "saved"
    assert sorted(work.sh("cat notes").splitlines()) == ["off a6500g10", "off cn2", "on a6500g10", "on cn2"]
    assert "on the node" not in work.said_of_scratch(job)


def test_the_default_scratch_outlives_the_job_that_says_it_is_kept(pbs, work, stage):
    job = stage("echo model >model.pt", results="result.txt")
    work.output(job)

    said = work.said_of_scratch(job)
    assert "Not copied back: model.pt " in said
    work.sh(re.search("qsub .*", said)[0].replace("qsub", "qsub -q pair -W block=true"))
    assert work.sh("cat scratch.kept-*/model.pt") == "model"

    work.sh("echo edited | tee scratch.kept-*/model.pt")
    record = work.sh("ls -d scratch.kept-*").removeprefix("scratch.kept-")
    work.client.post(f"/jobs/{job.pk}/scratch/fetch/", {"record": record})
    fetch = job.login.jobs.exclude(pk=job.pk).get()
    pbs.send()
    assert "Copied to" in work.output(fetch)
    assert work.sh("cat scratch.kept-*/model.pt*").split() == ["model", "edited"]


def test_a_job_that_is_rerun_gets_its_checkpoint_back(pbs, work, stage):
    commands = f"[ -e checkpoint ] || {{ echo 7 >checkpoint; {BEGUN}; sleep 300; }}; cp checkpoint result"
    job = stage(commands, results="result", discard="on")
    work.wait_for("begun")
    pbs.as_admin(f"qrerun {job.scheduler_id}")
    work.output(job)

    assert work.sh("cat result") == "7"


def test_array_tasks_each_keep_their_version(work, stage):
    work.sh("echo head >results.csv")
    commands = 'echo "task$PBS_ARRAY_INDEX" >>results.csv; touch "$WORK/begun$PBS_ARRAY_INDEX"; '
    job = stage(commands + 'until [ -e "$WORK/go" ]; do sleep .2; done', {"array": "1-2"}, inputs="results.csv")
    work.wait_for("begun1", "begun2")
    work.sh("touch go")
    work.output(job, member="1")

    assert sorted(work.sh("tail -qn1 results.csv*").split()) == ["task1", "task2"]
    assert work.sh("ls results.csv.kept-*") in work.said_of_scratch(job)
