"""Sequences of reports that a real scheduler gives too rarely, or too slowly, to wait for."""

from datetime import timedelta
from unittest import mock

import pytest
from django.utils import timezone

from clusters.shell import ReplyLost
from jobs.models import Job
from jobs.submission.services import submit_job
from jobs.tracking import exit_record, tracker
from jobs.tracking.matching import match
from jobs.tracking.tracker import expectations, track
from tests.support import report


@pytest.fixture
def see(cluster, login):
    """Feeds one reading of the queue. The cluster's history cannot be reached."""
    return lambda *reports, ago=0: track(
        cluster, reports, expectations(Job.objects.queued()), timezone.now() - timedelta(seconds=ago)
    )


@pytest.fixture
def job(login):
    job = submit_job(login.user, login.cluster, "#!/bin/bash\n")
    Job.objects.update(state="pending", scheduler_id="7")
    return job


@pytest.fixture
def history(monkeypatch):
    """The history answers, and is empty."""
    scheduler = mock.Mock()
    scheduler.history.return_value = []
    monkeypatch.setattr(tracker, "operator_scheduler", lambda cluster: scheduler)
    return scheduler.history


def own(job, id="7", state="running", **fields):
    return report(id, state, command=f"/home/student/.cluster-portal/jobs/{job.pk}/job.sh", **fields)


def state_of(job):
    return Job.objects.get(pk=job.pk).state


def test_a_job_that_cannot_be_looked_up_stays_as_it_was(see, job):
    see(own(job))
    Job.objects.update(missing_since=timezone.now() - timedelta(days=1))
    see()
    assert state_of(job) == "running"


def test_a_slow_poll_cannot_move_a_job_backwards(see, job):
    see(own(job, state="completed"))
    see(own(job, state="running"), ago=5)
    assert state_of(job) == "completed"


def test_a_reused_id_is_another_job(see, job):
    assert job not in see(report("7", "failed"))
    assert state_of(job) == "pending"
    assert Job.objects.count() == 2


def test_someone_elses_job_cannot_pass_for_ours_by_its_path(see, job):
    Job.objects.update(state="unconfirmed", scheduler_id="")
    see(own(job, owner="teammate"))
    assert state_of(job) == "unconfirmed"

    see(own(job, "9"))
    assert Job.objects.values_list("state", "scheduler_id").get(pk=job.pk) == ("running", "9")


def test_running_the_portals_script_again_from_a_shell_is_another_job(see, job):
    see(own(job, state="completed"), own(job, "8"))
    assert sorted(Job.objects.values_list("scheduler_id", "state")) == [("7", "completed"), ("8", "running")]


def test_a_shell_job_gets_one_row_until_its_id_is_reused(see):
    for state in ("pending", "running", "completed", "completed"):
        see(report("7", state), report("8", state, owner="stranger"))
    assert Job.objects.count() == 1

    see(report("7", submitted_at=timezone.now()))
    assert sorted(Job.objects.values_list("state", flat=True)) == ["completed", "running"]


def test_a_requeue_reopens_the_job_and_keeps_the_earlier_run(see, job):
    see(own(job, state="node_failure"))
    see(own(job, state="pending", restarts=1, submitted_at=timezone.now()))

    assert state_of(job) == "pending"
    assert list(job.children.values_list("kind", "state")) == [("run", "node_failure")]


def test_waiting_array_members_stay_folded(see, job):
    see(own(job, "7_[1-10000]", "pending"))
    see(own(job, "7_1", "failed", exit_code=2), own(job, "7_2"), own(job, "7_[3-10000]", "pending"))

    assert state_of(job) == "running"
    assert [(m.member, m.state) for m in job.members()] == [("1", "failed"), ("2", "running"), ("[3-10000]", "pending")]


def test_an_array_is_not_completed_on_the_members_that_the_queue_still_shows(see, job):
    see(own(job, "7_[1-2]", "pending"))
    see(own(job, "7_2", "completed"))
    assert state_of(job) == "pending"


def test_an_unchanged_queue_writes_nothing(see, job, django_assert_max_num_queries):
    see(own(job), report("8"))
    with django_assert_max_num_queries(5) as queries:
        see(own(job), report("8"))
    assert all(query["sql"].startswith("SELECT") for query in queries)


@pytest.mark.parametrize(("seen", "outcome"), [(["7_5"], "unknown"), (["7_1", "7_3", "7_5"], "completed")])
def test_without_history_members_that_were_never_seen_leave_the_outcome_unknown(
    see, job, cluster, monkeypatch, seen, outcome
):
    monkeypatch.setattr(exit_record, "read", lambda job: {})
    cluster.keeps_history = False
    cluster.save()
    see(own(job, "7_[1-5:2%2]", "pending"))
    see(*(own(job, id, "completed") for id in seen))
    assert state_of(job) == outcome


def test_a_long_queue_is_written_in_batches_and_then_only_where_it_changed(see, django_assert_max_num_queries):
    queue = [report(str(number), "pending") for number in range(1200)]
    see(*queue)
    with django_assert_max_num_queries(2):
        see(*queue)
    see(*queue[:700], report("700", "running"), *queue[701:])
    assert (Job.objects.count(), Job.objects.get(state="running").scheduler_id) == (1200, "700")
    assert not Job.objects.exclude(missing_since=None)


def test_a_member_whose_ending_comes_late_is_found_though_the_queue_is_unchanged(see, job, history):
    see(own(job, "7_1"), own(job, "7_2"))
    see(own(job, "7_2"))
    history.return_value = [own(job, "7_1", "failed")]
    see(own(job, "7_2"))
    assert list(job.children.order_by("member").values_list("state", flat=True)) == ["failed", "running"]

    history.reset_mock()
    for _poll in range(2):
        see(own(job, "7_2"))
    assert not history.called


def test_a_history_that_hangs_is_waited_for_once_however_many_jobs_have_left(see, history, monkeypatch):
    monkeypatch.setattr(tracker, "BATCH", 2)
    see(*(report(str(number)) for number in range(7)))
    history.side_effect = ReplyLost("Timed out")
    see()
    assert history.call_count == 1

    history.side_effect = lambda ids: [report(id, "completed") for id in ids]
    see()
    assert list(Job.objects.values_list("state", flat=True)) == ["completed"] * 7


@pytest.mark.parametrize("id", ["8", "8_[1-3]"])
def test_polls_that_overlap_give_a_shell_job_one_row(see, monkeypatch, id):
    def overtaken(*arguments):
        monkeypatch.setattr(tracker, "match", match)
        pairs = match(*arguments)
        see(report(id, "pending"))
        return pairs

    monkeypatch.setattr(tracker, "match", overtaken)
    see(report(id, "pending"))
    assert Job.objects.filter(parent=None).count() == 1


def test_a_slow_poll_does_not_double_a_shell_job_that_was_requeued_meanwhile(see):
    see(report("8"))
    see(report("8", "pending", restarts=1, submitted_at=timezone.now()))
    see(report("8"), ago=5)
    assert Job.objects.get(parent=None).state == "pending"


@pytest.mark.parametrize("order", [1, -1])
def test_a_range_that_is_cancelled_under_the_bare_id_keeps_its_indices(see, job, history, order):
    see(own(job, "7_1"), own(job, "7_[2-9%1]", "pending"))
    for _poll in range(2):
        see(*[own(job, "7", "cancelled"), own(job, "7_1", "cancelled"), own(job, "7_2", "cancelled")][::order])
    assert [(m.member, m.state) for m in job.members()] == [(name, "cancelled") for name in ("1", "2", "[3-9]")]


@pytest.mark.parametrize(("stale", "left"), [("[2-9%1]", ["[3-9]"]), ("[2%1]", [])])
def test_a_cancelled_range_does_not_list_a_task_that_has_its_own_ending(see, job, history, stale, left):
    see(own(job, "7_1", "completed"), own(job, "7_2", "cancelled"), own(job, f"7_{stale}", "cancelled"))
    assert [member.member for member in job.members()] == ["1", "2", *left]


def test_a_requeued_task_that_is_back_in_the_range_keeps_its_run_and_stops_no_news(see, job):
    see(own(job, "7_1"), own(job, "7_[2-4%1]", "pending"))
    see(own(job, "7_2"), own(job, "7_[1,3-4%1]", "pending"))
    assert [(m.member, m.state) for m in job.members()] == [("2", "running"), ("[1,3-4%1]", "pending")]
    assert job.children.get(kind="run").scheduler_id == "7_1"
