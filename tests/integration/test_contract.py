"""What must hold on any scheduler. Slurm is the sandbox; PBS is a real server, or what one answered."""

import pytest

from accounts.approvals import lifecycle, memberships
from accounts.models import AuditEvent
from clusters.connections import operator_scheduler, shell_of
from clusters.interventions import intervene
from clusters.models import Announcement, Closure
from clusters.shell import Command, ReplyLost
from clusters.snapshot.capacity import offers
from clusters.ssh import SshShell
from jobs.models import Job
from jobs.submission.receipts import SUBMIT
from jobs.submission.services import cancel_job, hold_job, requeue_job
from tests.support import HOSTILE, mail_to

pytestmark = pytest.mark.several_users


@pytest.fixture(params=["slurm", "pbs"])
def site(request, transactional_db):
    return request.getfixturevalue({"slurm": "lab", "pbs": "pbs"}[request.param])


@pytest.fixture
def me(site):
    return site.admit()


@pytest.fixture
def run(site, me):
    def run(body, state=None, directory="", **fields):
        shell = site.cluster.dialect.job_shell
        live = {"keep": "oed", "join": "oe"} if site.cluster.scheduler == "pbs" else {}
        script = site.script(f"{shell.enter_folder}\nINDEX=${shell.array_index}\n{body}", **live | fields)
        job = site.start(me, script, directory)
        return site.until(job, state, "follow") if state else job

    return run


def test_a_job_runs_as_its_owner_in_its_folder(site, me, run):
    folder = "Мои данные, $(x)"
    site.typed_by(me, 'mkdir -p "$1"', folder)
    job = run('echo "$(whoami) in ${PWD##*/}"', "completed", folder)

    assert site.output(job) == f"{me.name} in {folder}\n"
    assert (job.exit_code, job.cpus, job.directory.endswith(folder)) == (0, 1, True)
    assert job.submitted_at <= job.started_at <= job.ended_at


def test_any_title_is_kept(site, run):
    job = run("true", "completed", name=f"Расчёт {HOSTILE}", stdout="titled.out")
    assert str(job) == f"Расчёт {HOSTILE}"
    assert job.name == site.cluster.dialect.legal_name(str(job))


def test_a_failure_has_its_exit_code_and_its_errors(site, run):
    job = run(
        "echo out; echo oops >&2; exit 3",
        "failed",
        stderr="errors.txt",
        **{"join": None} if site.cluster.scheduler == "pbs" else {},
    )
    assert (job.exit_code, site.output(job), site.output(job, stream="stderr")[-5:]) == (3, "out\n", "oops\n")


def test_output_is_live_and_a_running_job_can_be_cancelled(site, me, run):
    job = run("trap 'exit 0' TERM; echo begun; sleep 300", "running")
    site.eventually(lambda: site.output(job) == "begun\n")
    cancel_job(job, me.user)
    assert site.until(job, "cancelled", "follow").exit_code is None


def test_a_waiting_job_is_held_released_and_cancelled(site, me, run):
    first = run("sleep 300", "running")
    job = run("true", dependency=f"afterok:{first.scheduler_id}")
    site.eventually(lambda: not site.run("follow") and "epend" in Job.objects.get(pk=job.pk).reason)

    for held, state in [(True, "held"), (False, "pending")]:
        hold_job(site.until(job, job.state, "follow"), me.user, held=held)
        assert (site.until(job, state, "follow").hold_requested, job.control_error) == (None, "")
    cancel_job(job, me.user)
    assert site.until(job, "cancelled", "follow").started_at is None


def test_a_job_waits_for_the_one_it_depends_on(site, run):
    first = run("sleep 3")
    second = run("true", "completed", dependency=f"afterok:{first.scheduler_id}")
    assert site.until(first, "completed", "follow").ended_at <= second.started_at


def test_each_member_of_an_array_has_its_own_result_and_output(site, run):
    job = run('echo "member $INDEX"; exit $((INDEX == 3 ? 4 : 0))', "failed", array="1-5:2%2")

    results = [(member.member, member.state, member.exit_code) for member in job.members()]
    assert results == [("1", "completed", 0), ("3", "failed", 4), ("5", "completed", 0)]
    assert site.output(job, member="5") == "member 5\n"


def test_cancelling_an_array_keeps_the_results_that_it_had(site, me, run):
    job = run("[ $INDEX = 1 ] || sleep 300", array="1-4%1")
    site.eventually(
        lambda: not site.run("follow") and [m.state for m in job.members()] == ["completed", "running", "pending"]
    )

    cancel_job(job, me.user)
    first, *others = site.until(job, "cancelled", "follow").members()
    assert (first.state, first.exit_code, {member.state for member in others}) == ("completed", 0, {"cancelled"})


def test_a_refusal_is_given_in_the_schedulers_words(run):
    job = run("true", partition="nowhere")
    assert job.state == "rejected"
    assert "nvalid partition" in job.submission.message or "Unknown queue" in job.submission.message


def test_after_a_lost_reply_the_job_is_found_and_not_sent_again(site, run, monkeypatch):
    def lose_reply(shell, command, real=SshShell.run):
        result = real(shell, command)
        if SUBMIT in command.argv:
            raise ReplyLost("The connection broke.")
        return result

    with monkeypatch.context() as patch:
        patch.setattr(SshShell, "run", lose_reply)
        job = run("true")
    assert job.state == "unconfirmed"
    site.until(job, "completed", "poll")
    site.send()
    assert site.copies_of(job) == 1


def test_the_snapshot_shows_a_job_from_a_shell_and_what_it_takes(site, me):
    gpu = {"partition": "gpu"} if site.cluster.scheduler == "slurm" else {}
    script = site.script("sleep 300", name="by-hand", gpus_per_node=1, time_seconds=600, **gpu)
    site.typed_by(
        me, 'printf %s "$1" >by-hand.sh; shift; "$@" by-hand.sh', script, *site.cluster.dialect.submit_command().argv
    )
    site.eventually(lambda: not site.run("poll") and site.cluster.queue.filter(name="by-hand", state="running"))
    site.run("poll")

    entry, job = site.cluster.queue.get(name="by-hand"), Job.objects.get(login=me)
    [node] = site.cluster.nodes.filter(name__in=site.cluster.dialect.nodes_in(entry.node_list))
    assert (entry.owner, entry.gpus, entry.time_limit, sum(node.gpus_used.values())) == (me.name, 1, 600, 1)
    assert (job.scheduler_id, job.command.endswith("by-hand.sh"), node.state) == (entry.scheduler_id, True, "mixed")


def test_a_coordinators_decision_opens_and_closes_the_partition(site, me, run, astro, people):
    name, account = site.project_partition
    astro.partitions.create(cluster=site.cluster, name=name, account=account)
    where = {"partition": name, "account": account}

    def is_offered():
        site.run("poll")
        return next(offer.is_open for offer in offers(site.cluster, me.user) if offer.name == name)

    assert (run("true", **where).state, is_offered()) == ("rejected", False)
    membership = memberships.request_access(astro, me.user, "Galaxies")
    memberships.approve(membership, people.coordinator)
    site.until(membership, "active", "access")
    job = run("sleep 300", "running", **where)
    assert is_offered()

    memberships.revoke(membership, people.coordinator)
    site.run("access")
    assert (run("true", **where).state, is_offered()) == ("rejected", False)
    assert site.until(job, "running", "follow")


def test_a_suspended_person_can_submit_nowhere_until_they_are_reinstated(site, me, run, astro, people):
    name, account = site.project_partition
    astro.partitions.create(cluster=site.cluster, name=name, account=account)
    site.until(memberships.add_member(astro, people.coordinator, me.user), "active", "access")
    job, scheduler = run("sleep 300", "running"), operator_scheduler(site.cluster)

    def associations():
        return [association for association in scheduler.associations([me.name]) if association.user == me.name]

    before, shell = associations(), shell_of(me)
    lifecycle.suspend(me.user, people.admin, "Mining", cancel_jobs=True)
    site.eventually(lambda: not site.run("access") and not Closure.objects.filter(cancel_jobs=True))
    site.until(job, "cancelled", "follow")
    assert {(association.blocked, association.outlives_block) for association in associations()} == {(True, False)}
    if site.cluster.scheduler == "pbs":  # No helper locks the account there, so its owner can try.
        assert "Maximum number of jobs" in shell.run(Command(["qsub", "--", "/bin/true"])).message

    lifecycle.reinstate(me.user, people.admin)
    site.until(me, "ready", "access")
    assert associations() == before
    run("true", "completed", partition=name, account=account)


def test_staff_hold_release_and_cancel_a_job_and_its_owner_is_told_why(site, me, run, people, as_user):
    first = run("sleep 300", "running")
    job = run("true", dependency=f"afterok:{first.scheduler_id}")
    site.run("poll")

    def as_staff(action, target):
        intervention = intervene(people.admin, site.cluster, action, target.scheduler_id, HOSTILE)
        site.run("intervene")
        intervention.refresh_from_db()
        return intervention.error

    assert as_staff("hold", first) == "The job is already running."
    assert as_staff("hold", job) == ""
    hold_job(site.until(job, "held", "follow"), me.user, held=False)
    assert site.until(job, "held", "follow").control_error
    assert (as_staff("release", job), as_staff("cancel", job)) == ("", "")

    assert "cancelled by staff" in as_user(me.user).get(site.until(job, "cancelled", "follow").get_absolute_url()).text
    assert [HOSTILE in mail.body for mail in mail_to(me.user.email) if "by staff" in mail.subject] == [True] * 3
    assert AuditEvent.objects.filter(action="intervention.done", actor=people.admin).count() == 3


def test_staff_drain_and_resume_a_node(site, me, run, people):
    name = site.cluster.dialect.nodes_in(run("sleep 300", "running").node_list)[0]
    site.run("poll")

    def as_staff(action):
        intervention = intervene(people.admin, site.cluster, action, name, 'Fan, x; set server "3"')
        site.run("intervene")
        site.run("poll")
        intervention.refresh_from_db()
        node = site.cluster.nodes.get(name=name)
        return intervention.state, node.state, node.reason.replace(";", "")

    if site.cluster.scheduler == "slurm":  # A Slurm operator may not.
        assert as_staff("drain") == ("failed", "mixed", "")
        site.as_admin("sacctmgr -i modify user portal set adminlevel=admin")
    try:
        site.eventually(lambda: as_staff("drain") == ("completed", "draining", 'Fan, x set server "3"'))
        # For a moment Slurm shows a resumed node as not responding.
        site.eventually(lambda: as_staff("resume") == ("completed", "mixed", ""))
    finally:
        if site.cluster.scheduler == "slurm":
            site.as_admin("sacctmgr -i modify user portal set adminlevel=operator")
    assert any(name in mail.subject for mail in mail_to(me.user.email))


def test_a_reservation_for_maintenance_is_announced(site):
    make, remove, nodes = {
        "slurm": (
            "scontrol create reservation=power start=now+1days duration=60 nodes=cn0[1-2] users=root flags=maint",
            "scontrol delete reservation=power",
            ["cn01", "cn02"],
        ),
        "pbs": (
            'pbs_rsub -N power -R "$(date -d +1day +%m%d%H%M)" -D 3600 --hosts cn2',
            "pbs_rstat -B | awk '{print $NF}' | xargs pbs_rdel",
            ["cn2"],
        ),
    }[site.cluster.scheduler]
    site.as_admin(make)
    try:
        assert site.run("catalog") == ""
        outage = Announcement.objects.current().get()
        assert (outage.text, outage.nodes, (outage.ends_at - outage.starts_at).seconds) == ("power", nodes, 3600)
    finally:
        site.as_admin(remove)
    site.eventually(lambda: not site.run("catalog") and not Announcement.objects.exists())


def test_a_requeued_job_keeps_its_earlier_run(site, me, run):
    job = run("sleep 300", "running")
    requeue_job(job, me.user)
    site.eventually(lambda: not site.run("follow") and Job.objects.get(pk=job.pk).restarts == 1)
    job.refresh_from_db()
    assert (job.control_error, job.is_final, job.children.get().kind) == ("", False, "run")


@pytest.fixture
def part_finished(site, run):
    """One task has finished, one runs, and two wait."""
    job = run("echo ran; [ $INDEX = 1 ] || sleep 300", array="1-4%1")
    expected = ["completed", "running", "pending"]
    site.eventually(lambda: not site.run("follow") and [task.state for task in job.members()] == expected)
    job.refresh_from_db()
    return job


def test_requeue_spares_the_tasks_that_have_finished(site, me, part_finished):
    job, before = part_finished, part_finished.members()[0]
    requeue_job(job, me.user)
    site.eventually(lambda: not site.run("follow") and job.children.filter(kind="run"))
    site.run("follow")

    job.refresh_from_db()
    first, [stopped] = job.members()[0], job.children.filter(kind="run")
    assert (first.state, first.restarts, first.ended_at) == ("completed", 0, before.ended_at)
    assert (job.control_error, stopped.scheduler_id) == ("", site.cluster.dialect.member_id(job.scheduler_id, "2"))
    assert sum(count for _state, count in job.tally()) == 4


def test_a_part_finished_array_is_held_and_released(site, me, part_finished, people, as_user):
    job = part_finished

    def as_owner(held):
        hold_job(job, me.user, held=held)
        site.until(job, "running", "follow")
        return job.control_error, job.members()[-1].state

    def as_staff(action):
        site.run("poll")
        intervention = intervene(people.admin, site.cluster, action, job.scheduler_id, "It fills /scratch")
        site.run("intervene")
        intervention.refresh_from_db()
        site.until(job, "running", "follow")
        return intervention.error, job.members()[-1].state

    assert [as_owner(True), as_owner(False), as_staff("hold")] == [("", "held"), ("", "pending"), ("", "held")]
    page = as_user(me.user).get(job.get_absolute_url()).text
    assert ("It fills /scratch" in page, "/release/" in page) == (True, False)
    assert "It fills /scratch" in mail_to(me.user.email)[-1].body
    assert as_owner(False) == ("Staff have held this job, and only they can release it.", "held")
    assert as_staff("release") == ("", "pending")


def test_what_a_job_used_is_read_from_the_history(site, run):
    burn = "python3 -c 'import time; held = bytearray(b\"x\" * 200 * 2**20)\nwhile time.process_time() < 7: pass'"
    job = run(burn, "completed", memory_mib=1024)

    def used():
        found = operator_scheduler(site.cluster).consumption([job.scheduler_id]).get(job.scheduler_id)
        return found if found and found.cpu_seconds else None

    consumption = site.eventually(used)
    assert job.memory_mib == 1024
    assert 2 <= consumption.cpu_seconds <= 9
    assert 190 < consumption.peak_memory_mib < 450  # For a moment it holds two copies.
