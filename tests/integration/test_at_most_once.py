"""Each fault ends with the controller holding exactly one copy of the job, or none."""

import hashlib
from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from clusters.connections import pool, shell_of
from clusters.shell import CommandFailed, ReplyLost
from clusters.ssh import SshShell
from jobs.models import Job
from jobs.submission.receipts import SUBMIT, JobFolder
from jobs.submission.services import cancel_job
from tests.support import at_once, eventually


@pytest.fixture
def job(lab, member):
    return lab.submit(member, "sleep 300", send=False)


@pytest.fixture
def lose_the_reply(lab, monkeypatch):
    """Sends, and breaks the connection just before or just after the submit command."""

    def send(*, ran):
        run = SshShell.run

        def broken(self, command):
            if SUBMIT not in command.argv:
                return run(self, command)
            if ran:
                run(self, command)
            raise ReplyLost("The connection broke.")

        with monkeypatch.context() as patch:
            patch.setattr(SshShell, "run", broken)
            lab.send()

    return send


def state(job):
    job.refresh_from_db()
    return job.state


@pytest.mark.parametrize("daemon", ["sshd", "slurmctld", "munged"])
def test_with_the_cluster_down_a_job_waits_and_goes_out_once(lab, job, daemon):
    with lab.stopped(daemon):
        lab.send()
        assert (state(job), job.submission.problem) == ("submitting", "unreachable")
    lab.send()
    lab.send()
    assert (state(job), lab.copies_of(job)) == ("pending", 1)


def test_a_frozen_controller_that_takes_the_job_late_gets_no_second_copy(lab, job):
    with lab.frozen("slurmctld"):
        lab.send()
    assert state(job) == "unconfirmed"

    lab.send()
    lab.until(job, "running", "poll")
    assert (lab.copies_of(job), job.submission.problem) == (1, "")


@pytest.mark.parametrize("ran", [True, False])
def test_after_a_lost_reply_the_claim_decides(lab, job, lose_the_reply, ran):
    lose_the_reply(ran=ran)
    assert state(job) == "unconfirmed"
    lab.send()
    assert (state(job), lab.copies_of(job)) == ("pending", 1)


@pytest.mark.parametrize("ran", [True, False])
def test_an_unconfirmed_job_is_cancelled_whether_or_not_it_arrived(lab, job, lose_the_reply, ran):
    lose_the_reply(ran=ran)
    cancel_job(job, job.login.user)
    lab.send()

    lab.until(job, "cancelled", "follow")
    assert lab.copies_of(job) == ran


def test_a_deleted_receipt_leads_to_a_search_and_not_to_a_second_copy(lab, job, lose_the_reply):
    lose_the_reply(ran=True)
    lab.sh(job.login.name, f"rm -r .cluster-portal/jobs/{job.pk}")
    lab.send()
    assert state(job) == "unconfirmed"

    lab.until(job, "running", "poll")
    assert lab.copies_of(job) == 1


def test_the_submit_command_survives_the_connection_being_cut(lab, job):
    folder = JobFolder(shell_of(job.login), job.pk, "job.sh")
    folder.upload(job.submission.script)
    command = lab.cluster.dialect.submit_command()
    with lab.frozen("slurmctld"), pytest.raises(ReplyLost):
        folder.submit(1, replace(command, seconds=2), ".", make_directory=False)

    eventually(lambda: folder.submit(1, command, ".", make_directory=False).outcome == "replied")
    assert lab.copies_of(job) == 1


def test_eight_senders_at_once_make_one_job(lab, job):
    folder, command = JobFolder(shell_of(job.login), job.pk, "job.sh"), lab.cluster.dialect.submit_command()
    script = job.submission.script

    def send():
        folder.upload(script)
        return folder.submit(1, command, ".", make_directory=False).outcome

    assert set(at_once(*[send] * 8)) <= {"replied", "busy"}
    assert lab.copies_of(job) == 1


def test_a_script_that_does_not_match_its_hash_is_not_kept(lab, job, monkeypatch):
    other = hashlib.sha256(b"another script")
    with monkeypatch.context() as patch:
        patch.setattr("jobs.submission.receipts.hashlib", type("Hashlib", (), {"sha256": lambda data: other}))
        with pytest.raises(CommandFailed, match="did not arrive whole"):
            JobFolder(shell_of(job.login), job.pk, "job.sh").upload("#!/bin/bash\n")
    assert lab.sh(job.login.name, f"ls .cluster-portal/jobs/{job.pk}") == ""


def test_a_claim_that_never_gets_its_receipt_ends_as_unknown(lab, job):
    lab.sh(job.login.name, f"mkdir -p .cluster-portal/jobs/{job.pk}/claim-1")
    lab.send()
    assert state(job) == "unconfirmed"

    Job.objects.update(created_at=timezone.now() - timedelta(days=8))
    lab.run("poll")
    assert (state(job), job.submission.due_at, lab.copies_of(job)) == ("unknown", None, 0)


@pytest.mark.several_users
def test_a_refused_login_is_named_tried_seldom_and_then_given_up(lab, job):
    lab.as_admin(f"usermod --expiredate 1 {job.owner}")
    pool.close()
    lab.send()
    assert (state(job), job.submission.problem) == ("submitting", "login")
    assert job.submission.due_at > job.created_at + timedelta(seconds=30)

    Job.objects.update(created_at=timezone.now() - timedelta(hours=2))
    lab.send()
    assert state(job) == "rejected"
