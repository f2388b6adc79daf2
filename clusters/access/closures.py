"""Sees a suspension or an expiry through: cancels the jobs if that was asked, and tells staff of what did not hold."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, User
from clusters.access import taking
from clusters.access.associations import Associations
from clusters.connections import operator_scheduler
from clusters.models import Closure, Cluster, Login, Routine
from clusters.routines import request_run
from clusters.schedulers.values import QUEUED_STATES
from clusters.shell import ClusterError, CommandFailed
from clusters.snapshot.privacy import read_queue

# Jobs have this long to stop before they are cancelled again, and staff are told.
CANCEL_AGAIN_AFTER = timedelta(minutes=2)

Shortfall = Closure.Shortfall


def begin(user: User, actor: User | None, *, cancel_jobs: bool) -> None:
    for login in user.logins.select_related("cluster"):
        if login.exists and not login.cluster.is_shared:
            Closure.objects.filter(login=login).delete()
            Closure.objects.create(login=login, actor=actor, cancel_jobs=cancel_jobs)


def pending(cluster: Cluster) -> list[Closure]:
    closures = Closure.objects.filter(login__cluster=cluster)
    closures.filter(Q(login__user__is_active=True) | Q(login__is_undone=True)).delete()
    return list(closures.select_related("login", "actor"))


def follow_up(cluster: Cluster, closures: list[Closure], associations: Associations | None) -> None:
    """After blocking and locking have been tried."""
    if not closures:
        return
    causes = {}
    for closure in closures:
        still_open = taking.open_accounts(associations, closure.login) if associations else []
        problems = closure.login.saved_associations.filter(account__in=still_open).exclude(problem="")
        closure.is_blocked = not still_open
        causes[closure] = " ".join(problems.values_list("problem", flat=True)) or ", ".join(still_open)
    _settle(cluster, causes, _cancel_jobs(cluster, closures))


def follow_up_after_failure(cluster: Cluster, closures: list[Closure], error: ClusterError) -> None:
    """Jobs can still be cancelled while only the accounting is down."""
    if isinstance(error, CommandFailed):
        not_cancelled = _cancel_jobs(cluster, closures)
    else:
        not_cancelled = {closure: str(error) for closure in closures if closure.cancel_jobs}
    _settle(cluster, dict.fromkeys(closures, str(error)), not_cancelled)


def _cancel_jobs(cluster: Cluster, closures: list[Closure]) -> dict[Closure, str]:
    """By owner, so that no job is too new to be found. Gives the cause wherever that has failed."""
    if not (asked := [closure for closure in closures if closure.cancel_jobs]):
        return {}
    scheduler, now = operator_scheduler(cluster), timezone.now()
    overdue = {closure for closure in asked if closure.cancelled_at and closure.cancelled_at < now - CANCEL_AGAIN_AFTER}
    failures = {}
    for closure in asked:
        if closure.cancelled_at is None or closure in overdue:
            try:
                scheduler.cancel_all(closure.login.name)
            except ClusterError as error:
                failures[closure] = str(error)
            else:
                closure.cancelled_at = now
    request_run(cluster, Routine.POLL)
    try:
        queued = [report for report in read_queue(cluster, scheduler) if report.state in QUEUED_STATES]
    except ClusterError as error:
        return dict.fromkeys(asked, str(error))
    for closure in asked:
        left = sorted({report.job_id for report in queued if report.owner == closure.login.name})
        if not left:
            failures.pop(closure, None)
            # Without a block, the next job to come is cancelled too.
            closure.cancel_jobs, closure.cancelled_at = not closure.is_blocked, None
        elif closure in overdue or Shortfall.CANCEL in closure.shortfalls:
            failures.setdefault(closure, ", ".join(left[:20]))
        if not closure.cancel_jobs:
            AuditEvent.record(closure.actor, AuditEvent.Action.JOBS_CANCELLED, closure.login)
    return failures


@transaction.atomic
def _settle(cluster: Cluster, causes: dict[Closure, str], not_cancelled: dict[Closure, str]) -> None:
    """Staff hear of each kind of shortfall once."""
    news = []
    for closure, cause in causes.items():
        login, told = Login.objects.select_related("user").get(pk=closure.login_id), closure.shortfalls
        closure.shortfalls = {}
        if login.state != Login.State.CLOSED:
            closure.shortfalls[Shortfall.LOCK] = "" if login.for_staff else login.problem or cause
        if not closure.is_blocked:
            closure.shortfalls[Shortfall.BLOCK] = cause
        if closure in not_cancelled:
            closure.shortfalls[Shortfall.CANCEL] = not_cancelled[closure]

        row = Closure.objects.filter(pk=closure.pk)
        if login.user.is_active or not (closure.shortfalls or closure.cancel_jobs):
            row.delete()
            continue
        fields = ("is_blocked", "cancel_jobs", "cancelled_at", "shortfalls")
        if row.update(**{name: getattr(closure, name) for name in fields}) and closure.shortfalls.keys() - told.keys():
            closure.login = login
            news.append(closure)
    for person in User.objects.staff() if news else []:
        queue_mail(person.email, "clusters/mail/not_closed.txt", cluster=cluster, closures=news)
