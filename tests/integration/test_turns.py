"""Another person asks just as a burst has begun, and the real scheduler sees their work next."""

import pytest
from django.utils import timezone

from accounts.models import AuditEvent
from clusters import interventions, routines
from clusters.access import unix_accounts
from clusters.models import Intervention, Login
from jobs.models import Job
from jobs.submission import sender
from jobs.submission.services import cancel_job
from jobs.tracking import routines as job_routines

HELD = "#SBATCH --hold\ntrue"


@pytest.fixture
def during_first(monkeypatch):
    """Has something happen during the first call of a function. Gives the arguments of every call."""

    def during_first(module, name, event):
        def wrapper(*arguments):
            calls.append(arguments)
            if len(calls) == 1:
                event()
            return real(*arguments)

        calls, real = [], getattr(module, name)
        monkeypatch.setattr(module, name, wrapper)
        return calls

    return during_first


@pytest.fixture
def pair(lab):
    logins = lab.approve(), lab.approve()
    return [lab.until(login, "ready", "access") for login in logins]


def test_a_single_job_is_sent_next_and_a_burst_keeps_its_order(lab, pair, during_first):
    busy, other = pair
    for number in range(4):
        lab.submit(busy, f"#SBATCH -J burst{number}\n{HELD}", send=False)
    during_first(sender, "shell_of", lambda: lab.submit(other, f"#SBATCH -J single\n{HELD}", send=False))
    sender.send_due(lab.cluster)
    in_order = lab.as_admin(f"squeue --noheader --sort=i --format=%j --user={busy.name},{other.name}")
    assert in_order.split() == ["burst0", "single", "burst1", "burst2", "burst3"]


def test_a_single_cancellation_is_first_in_the_next_run(lab, pair, during_first, monkeypatch):
    busy, other = pair
    burst, single = [lab.submit(busy, HELD) for _job in range(7)], lab.submit(other, HELD)
    for job in burst:
        cancel_job(job, busy.user)
    monkeypatch.setattr(routines, "_rest_until", lambda state, began: timezone.now())
    calls = during_first(job_routines, "carry_out_pending_action", lambda: cancel_job(single, other.user))

    lab.until(burst[-1], "cancelled", "follow")
    assert [job for (job,) in calls if not job.is_final] == [*burst[:3], single, *burst[3:]]
    assert set(Job.objects.values_list("state", flat=True)) == {"cancelled"}


def test_staff_need_not_wait_for_all_of_one_owners_jobs(lab, pair, people, during_first):
    def cancel(job):
        interventions.intervene(people.admin, lab.cluster, "cancel", job.scheduler_id, "Abuse")

    busy, other = pair
    burst, single = [lab.submit(busy, HELD) for _job in range(3)], lab.submit(other, HELD)
    lab.run("poll")
    for job in burst:
        cancel(job)
    calls = during_first(interventions, "_carry_out_one", lambda: cancel(single))
    lab.run("intervene")
    assert [intervention.target for (intervention,) in calls] == [
        job.scheduler_id for job in (burst[0], single, *burst[1:])
    ]
    assert set(Intervention.objects.values_list("state", flat=True)) == {"completed"}


@pytest.mark.several_users
def test_another_approval_is_ready_before_a_class(lab, people, during_first, monkeypatch):
    def approve_another():
        lab.professor = people.other_professor
        single.append(lab.approve())

    monkeypatch.setattr(unix_accounts, "ACCOUNTS_A_CALL", 2)
    pupils, single = [lab.approve() for _pupil in range(8)], []
    calls = during_first(unix_accounts, "_ask", approve_another)
    for login in pupils:
        lab.until(login, "ready", "access")

    assert [list(wishes) for _cluster, wishes in calls[:3]] == [pupils[:2], single, pupils[2:4]]
    first_ready = AuditEvent.objects.filter(action=AuditEvent.Action.LOGIN_READY).earliest("pk")
    assert (single[0].name in first_ready.subject, Login.objects.exclude(state="ready").count()) == (True, 0)
