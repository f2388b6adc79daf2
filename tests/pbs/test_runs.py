"""What is kept of a job's run, where PBS forgets it or tells it in its own way."""

import shlex

import pytest
from django.utils import timezone

from allocations.ledger.polled import Polled
from clusters.connections import scheduler_of
from clusters.schedulers.pbs import nodes, reports
from clusters.snapshot.poll import store
from interactive import tunnels
from jobs.composer.composition import Composer
from jobs.composer.context import ComposerContext
from jobs.detail.output import read_output
from jobs.models import Job
from jobs.submission.services import cancel_job
from jobs.tracking.tracker import track
from tests.ledger import enter, total
from tests.pbs.conftest import live_only
from tests.pbs.sites import site  # noqa: F401
from tests.pbs.test_output_reading import jobs_in
from tests.support import Replay, recording

# ruff: noqa: F811

# The first task ends when the test says so.
TASKS = 'echo "task $PBS_ARRAY_INDEX"; until [ -e "go-$PBS_JOBID" ]; do sleep 0.2; done; rm "go-$PBS_JOBID"'


def task_states(pbs, job):
    pbs.run("follow")
    return [task.state for task in job.members()]


def core_seconds(pbs):
    assert pbs.run("count") == ""
    enter(pbs.cluster, *Polled(pbs.cluster).runs(0, 2**32))
    return total()


@pytest.fixture
def array(pbs, member):
    """The portal saw its first task running, which has since ended."""
    job = pbs.start(member, pbs.script(TASKS, array="1-5%1", cpus_per_node=2))
    pbs.eventually(lambda: task_states(pbs, job)[:1] == ["running"])
    pbs.typed_by(member, 'sleep 2; touch "go-$1"', reports.member_id(job.scheduler_id, "1"))
    second = reports.member_id(job.scheduler_id, "2")
    pbs.eventually(lambda: "substate = 42" in pbs.as_admin(f"qstat -f '{second}'"))
    return job


def test_the_portal_deletes_an_array_without_erasing_its_finished_tasks(pbs, member, array):
    pbs.cluster.refresh_from_db()
    scheduler_of(member).cancel(array.scheduler_id)
    first, *others = pbs.until(array, "cancelled", "follow").members()

    assert (first.state, first.exit_code, first.seconds_used >= 2) == ("completed", 0, True)
    assert [task.state for task in others] == ["cancelled"] * 4


def test_a_task_that_a_shells_qdel_erases_keeps_its_start_usage_and_output(pbs, member, array):
    pbs.typed_by(member, 'qdel "$1"', array.scheduler_id)
    first, second, *others = pbs.until(array, "cancelled", "follow").members()

    assert (first.state, first.cpus, first.node_list != "", first.seconds_used >= 2) == ("unknown", 2, True, True)
    assert [task.state for task in (second, *others)] == ["cancelled"] * 4
    assert pbs.output(array, member="1") == "task 1\n"
    assert core_seconds(pbs) == 2 * (first.seconds_used + second.seconds_used)


def test_without_history_tasks_and_unseen_jobs_keep_their_size(pbs, member):
    pbs.forget_history()
    member.refresh_from_db()
    adopt, size = Composer(ComposerContext(member)).adopt, {"cpus_per_node": 3, "gpus_per_node": 1}
    unseen, plain = (pbs.start(member, adopt(pbs.script("true", array=a, **size))) for a in ("1-2", None))
    pbs.eventually(lambda: not pbs.as_admin("qselect"))
    seen = pbs.start(member, adopt(pbs.script("sleep 4", array="1-2%1", **size)))

    for job in (unseen, plain, seen):
        parts = pbs.until(job, "completed", "follow").members() or [job]
        assert {(part.cpus, part.gpus) for part in parts} == {(3, 1)}


def test_a_requeued_job_and_task_are_each_counted_once_and_whole(pbs, member, site):
    job, array = (pbs.start(member, pbs.script("sleep 300", partition="pair", array=a)) for a in (None, "1-2%1"))
    pbs.eventually(lambda: task_states(pbs, array)[:1] == ["running"])
    pbs.until(job, "running", "follow")
    site.qmgr("set queue pair started = False")
    pbs.as_admin(f"sleep 3; qrerun {job.scheduler_id} '{reports.member_id(array.scheduler_id, '1')}'; sleep 8")
    stopped_at = pbs.as_admin(f"TZ=UTC qstat -f {job.scheduler_id} | sed -n 's/^ *obittime = //p'")

    pbs.until(job, "pending", "follow")
    assert job.children.get().ended_at == reports.moment(stopped_at)
    assert [part.member for part in array.members()] == ["[1-2]"]

    site.qmgr("set queue pair started = True")
    pbs.eventually(lambda: task_states(pbs, array)[:1] == ["running"])
    for one in (job, array):
        cancel_job(one, member.user)
        pbs.until(one, "cancelled", "follow")
    runs = Job.objects.filter(started_at__isnull=False, cpus=1)
    assert sorted(run.kind for run in runs) == ["job", "run", "run", "task"]
    assert core_seconds(pbs) == sum(run.seconds_used for run in runs)


def test_time_that_a_job_was_suspended_is_not_taken_from_what_it_has_left(pbs, member):
    job = pbs.until(pbs.start(member, pbs.script("sleep 300", time_seconds=30)), "running", "follow")
    pbs.as_admin(f"qsig -s suspend {job.scheduler_id}; sleep 16")
    pbs.as_admin("sleep 16")
    assert pbs.until(job, "suspended", "follow").time_left > 15

    pbs.as_admin(f"qsig -s resume {job.scheduler_id}")
    pbs.until(job, "running", "poll")
    entry = pbs.cluster.queue.get()
    assert job.suspended_seconds >= 30
    assert (entry.ends_by - entry.started_at).total_seconds() == 30 + job.suspended_seconds
    assert job.time_left > 0

    cancel_job(job, member.user)
    pbs.until(job, "cancelled", "follow")
    assert core_seconds(pbs) == job.seconds_used < 30


@pytest.mark.parametrize(
    ("body", "shown"),
    [("echo new", "new\n"), ("echo earlier >'my run.log'", "earlier\n")],
    ids=["added to", "written anew"],
)
def test_what_an_earlier_run_left_in_the_file_is_not_shown(pbs, member, body, shown):
    pbs.typed_by(member, "echo earlier >'my run.log'; sleep 1")
    job = pbs.start(member, pbs.script(body, stdout="my run.log", keep="oed", join="oe"))
    assert pbs.output(pbs.until(job, "completed", "follow")) == shown


def test_a_shells_job_that_adds_to_a_file_is_shown_with_a_warning(pbs, member):
    pbs.typed_by(member, "echo earlier >same.log; echo 'echo new' | qsub -f -W block=true -k oed -j oe -o same.log")
    assert pbs.run("poll") == ""
    assert read_output(Job.objects.get(), member.user, offset=0).is_mixed


def test_output_is_not_called_live_when_the_node_has_not_made_the_file(pbs, member, as_user):
    """A node without $usecp shows just this. Only root can set that, so here the job takes the file away."""
    job = pbs.start(member, pbs.script("rm spooled.log; sleep 300", stdout="spooled.log", keep="oed", join="oe"))
    pbs.until(job, "running", "follow")
    pbs.eventually(lambda: read_output(job, member.user, offset=0).is_spooled)
    assert "output file is not there" in as_user(member.user).get(f"/jobs/{job.pk}/output/").text


def test_a_host_that_is_down_has_only_its_vnodes_and_its_job_says_so(member, pbs, as_user):
    found = nodes.list_nodes(Replay(recording("pbs/host_down_pbsnodes")), {}, {})
    assert {node.name: node.state for node in found} == {"cn2": "idle", "a6500g10[0]": "down", "a6500g10[1]": "down"}

    running = jobs_in(recording("pbs/host_down_qstat").stdout)
    store(pbs.cluster, running, found, [])
    track(pbs.cluster, running, {}, timezone.now())
    job = Job.objects.get(state="running")
    assert "lost touch with a6500g10[1]" in as_user(member.user).get(job.get_absolute_url()).text


def test_a_shell_is_attached_to_a_running_job_on_its_host(pbs, member):
    job = pbs.until(pbs.start(member, pbs.script("sleep 300")), "running", "poll")
    *ssh, remote = tunnels.shell_command(job)
    assert ssh == ["ssh", "-t", "a6500g10"]
    assert shlex.split(remote) == ["bash", "-lc", f"pbs_attach -j {job.scheduler_id} bash -l"]


@live_only
def test_the_attached_shell_ends_with_the_job(pbs, member):
    """The hosts have no SSH between them, so a second job stands in for it, with a session of its own."""
    job = pbs.until(pbs.start(member, pbs.script("sleep 300")), "running", "poll")
    typed = shlex.quote("echo in; sleep 200; echo outlived")
    body = f"setsid -w {tunnels.shell_command(job)[-1]} <<<{typed}; echo left"
    visitor = pbs.start(member, pbs.script(body, keep="oed", join="oe"))
    pbs.until(visitor, "running", "follow")
    pbs.eventually(lambda: pbs.output(visitor))
    assert pbs.output(visitor) == "in\n"

    cancel_job(job, member.user)
    pbs.until(job, "cancelled", "follow")
    output = pbs.output(pbs.until(visitor, "completed", "follow"))
    assert ("left" in output, "outlived" in output) == (True, False)
