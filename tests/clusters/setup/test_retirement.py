"""Retiring a cluster, bringing it back and removing it. tests/integration has the same on a real one."""

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from accounts.approvals import admission, lifecycle
from accounts.models import AuditEvent
from clusters.models import Cluster, Login
from clusters.routines import _registry, run_if_due
from clusters.setup import retirement
from core.errors import Conflict
from jobs.home.duties import cluster_tasks
from jobs.models import Job, Submission
from jobs.submission.services import submit_job
from portal.review import holding
from tests.clusters.setup.test_opening import places_that_show
from tests.ledger import enter, record
from tests.support import mail_to

SCRIPT = "#!/bin/sh\ntrue\n"


def routines_that_run(cluster):
    for name in _registry:
        run_if_due(cluster.pk, name)
    return set(cluster.routines.exclude(holder=None).values_list("name", flat=True))


def test_it_is_hidden_and_takes_no_jobs_or_logins_but_keeps_its_history(login, application, people, as_user, api):
    cluster, student = login.cluster, as_user(people.student)
    job = login.jobs.create(cluster=cluster, name="old", state="completed")
    enter(cluster, record(partition="gpu"))
    retirement.retire(cluster, people.admin)

    assert places_that_show(as_user(people.teammate), "Lab") == []
    assert api(people.student).post("/api/v1/jobs/", {"cluster": "lab", "script": SCRIPT}).status_code == 400
    with pytest.raises(PermissionDenied, match="retired"):
        submit_job(people.student, cluster, SCRIPT)
    assert not admission.approve(application, people.professor).logins.exists()
    assert routines_that_run(cluster) == {"access"}
    assert "Completed" in student.get(job.get_absolute_url()).text
    assert "gpu" in student.get("/api/v1/usage/?by=partition").text

    retirement.bring_back(cluster, people.admin)
    assert submit_job(people.student, cluster, SCRIPT).state == "submitting"
    actions = AuditEvent.objects.filter(subject="lab", actor=people.admin).values_list("action", flat=True)
    assert list(actions) == ["cluster.brought_back", "cluster.retired"]


def test_unfinished_jobs_say_what_is_known_and_none_is_sent_later(login, people, as_user):
    cluster = login.cluster
    unsent, unanswered = (submit_job(people.student, cluster, SCRIPT) for _job in range(2))
    Submission.objects.filter(job=unanswered).update(maybe_sent=True)
    pending = login.jobs.create(cluster=cluster, scheduler_id="1", state="pending")
    running = login.jobs.create(cluster=cluster, scheduler_id="2", state="running", started_at=timezone.now())

    def states():
        return [Job.objects.get(pk=job.pk).state for job in (unsent, unanswered, pending, running)]

    retirement.retire(cluster, people.admin)
    assert states() == ["cancelled", "unknown", "unknown", "unknown"]
    assert "retired before it ended" in as_user(people.student).get(running.get_absolute_url()).text
    assert [mail.subject for mail in mail_to(people.student.email)] == ["Lab has been retired"]
    assert mail_to(people.teammate.email) == []

    retirement.bring_back(cluster, people.admin)
    assert states() == ["cancelled", "unconfirmed", "pending", "running"]
    assert not Submission.objects.exclude(due_at=None).exists()


@pytest.mark.parametrize(("is_switched_off", "alarms"), [(False, 1), (True, 0)])
def test_staff_hear_of_a_suspension_that_does_not_reach_it(login, people, is_switched_off, alarms):
    retirement.retire(login.cluster, people.admin, is_switched_off=is_switched_off)
    lifecycle.suspend(people.student, people.admin, "Left")
    run_if_due(login.cluster_id, "access")
    assert len([tasks for tasks in cluster_tasks() if tasks.not_locked]) == alarms
    assert (
        len([mail for mail in mail_to(people.admin.email) if "lock on the Unix account is not confirmed" in mail.body])
        == alarms
    )


def test_after_a_restore_it_is_reviewed_when_it_is_brought_back(cluster, people):
    retirement.retire(cluster, people.admin)
    holding.hold(timezone.now())
    assert not Cluster.objects.awaiting_review().exists()
    retirement.bring_back(cluster, people.admin)
    assert list(Cluster.objects.awaiting_review()) == [cluster]


def test_only_one_that_was_never_used_can_be_removed(cluster, people):
    wanted = Login.objects.create(cluster=cluster, user=people.student, name="student")
    with pytest.raises(Conflict, match="A project owns"):
        retirement.remove(cluster, people.admin)
    cluster.project_partitions.all().delete()
    Login.objects.update(applied={"in_doubt": True})
    with pytest.raises(Conflict, match="People have accounts"):
        retirement.remove(cluster, people.admin)
    Login.objects.update(applied={})
    with pytest.raises(PermissionDenied):
        retirement.remove(cluster, people.professor)

    retirement.remove(cluster, people.admin)
    run_if_due(wanted.cluster_id, "poll")  # A message that was on its way.
    assert not Cluster.objects.exists()
    assert AuditEvent.objects.get(action="record.deleted").changes["host"] == ["127.0.0.1", None]
