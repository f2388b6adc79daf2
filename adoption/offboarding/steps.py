"""Sees each plan for a home through. Every step is safe to repeat, and each state is one that the helper reported."""

from collections.abc import Callable
from datetime import timedelta
from functools import cache, partial

from django.db import transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext_noop

from accounts.mail.outbox import queue_mail, sent_by
from accounts.models import AuditEvent, Mail, User
from adoption.models import HomeCopy, HomeSurvey
from adoption.models.offboarding import HomeCopyQuerySet
from adoption.offboarding import homes
from adoption.offboarding.helper import Answer, Helper, Refused
from clusters.models import Cluster, Login
from clusters.routines import routine
from clusters.schedulers.values import QUEUED_STATES
from clusters.shell import ClusterError
from core.background import after

AT_REST_SECONDS = 300
HAS_JOBS = gettext_noop("The waiting period is over. The copy begins once their last job has left the queue.")
FORGOTTEN = gettext_noop(
    "The helper has cancelled this plan, or has no record of it. Unlocking the account cancels a plan."
)
STALE_ADDRESS = gettext_noop("The plan's address no longer counts as the owner's. Cancel the plan, and make a new one.")
NOT_SENT = gettext_noop("The notice to the owner could not be sent")
NOT_LISTED = gettext_noop("The recipient is no longer a listed professor")
COPY_FAILED = gettext_noop("The copy has failed")

Action, State = AuditEvent.Action, HomeCopy.State
Connect = Callable[[], Helper]


@routine(homes.HOMES)
def see_to_homes(cluster: Cluster) -> float:
    homes.end_for_the_reinstated()
    helper = cache(partial(Helper, cluster))  # Most runs have nothing to ask it.
    under_way = HomeCopy.objects.open().filter(login__cluster=cluster).exclude(state=State.FAILED)
    for row in under_way.select_related("login__user", "recipient", "notice"):
        row.login.cluster = cluster  # The notice's address is judged by the settings with which the helper is reached.
        _take_step(row, helper)
    # One at a time, since a large home takes a minute.
    wanted = HomeSurvey.objects.filter(login__cluster=cluster, is_wanted=True).select_related("login")
    if first := wanted.order_by("-pk").first():
        _survey(first, helper)
    return 0 if wanted.exists() else _pause(under_way)


def _survey(row: HomeSurvey, helper: Connect) -> None:
    try:
        found = helper().offer | helper().measure(row.login.name, row.login.uid) | {"problem": ""}
    except (Refused, ClusterError) as error:
        found = {"problem": str(error), "plans": [], "bytes": None, "entries": None, "keys": None}
    HomeSurvey.objects.filter(pk=row.pk).update(is_wanted=False, read_at=timezone.now(), **found)


def _take_step(row: HomeCopy, helper: Connect) -> None:
    if row.login.is_undone and homes.call_off(row, None, "the login was unlinked"):
        return
    try:
        STEPS[row.state](row, helper)
    except Refused as refusal:
        if row.state == State.CANCELLING:
            row.unchanged().update(problem=str(refusal))
        else:
            _fail(row, str(refusal))
    except ClusterError as error:
        row.unchanged().update(problem=str(error))


def _schedule(row: HomeCopy, helper: Connect) -> None:
    """The helper goes first, so that the owner is never given notice of something that it would refuse."""
    if row.login.state != Login.State.CLOSED:
        return
    if homes.notice_address(row.login) != row.address:
        raise Refused(STALE_ADDRESS)
    recipient = {"to": row.recipient_login or None, "to_uid": row.recipient_uid}
    report = helper().report("schedule_home", **_named(row), plan=row.plan, **recipient)
    if report["state"] != "waiting":
        _take_report(row, report)
        return
    days = helper().offer["wait_days"]
    with transaction.atomic():
        if row.unchanged().move(State.NOTIFYING, wait_days=days):
            HomeCopy.objects.filter(pk=row.pk).update(notice=_queue_notice(row, days))


def _queue_notice(row: HomeCopy, days: int) -> Mail | None:
    with sent_by(row.actor):
        return queue_mail(
            row.address,
            "adoption/mail/home_notice.txt",
            copy=row,
            earliest=timezone.localdate() + timedelta(days=days),
            administrators=User.objects.staff().exclude(email="").values_list("email", flat=True),
        )


def _await_notice(row: HomeCopy, _helper: Connect) -> None:
    """The waiting period runs from when the mail server took the notice."""
    notice = row.notice
    if notice is None or notice.state == Mail.State.FAILED:
        _fail(row, f"{NOT_SENT}: {notice.reply if notice and notice.reply else row.address}")
    elif notice.sent_at:
        due_at = notice.sent_at + timedelta(days=row.wait_days or 0)
        with transaction.atomic():
            if row.unchanged().move(State.WAITING, noticed_at=notice.sent_at, due_at=due_at):
                AuditEvent.record(None, Action.HOME_NOTICED, row, row.address)


def _await_due_date(row: HomeCopy, helper: Connect) -> None:
    if not row.due_at or row.due_at > timezone.now():
        return
    if row.recipient and not (row.recipient.is_active and row.recipient.is_supervisor):
        raise Refused(f"{NOT_LISTED}: {row.recipient}")
    if row.login.cluster.queue.filter(owner=row.login.name, state__in=QUEUED_STATES).exists():
        row.unchanged().update(problem=HAS_JOBS)
    elif row.unchanged().move(State.COPYING, attempt=row.attempt + 1):
        row.state, row.attempt = State.COPYING, row.attempt + 1
        _follow_copy(row, helper)


def _follow_copy(row: HomeCopy, helper: Connect) -> None:
    _take_report(row, helper().report("copy_home", **_named(row), attempt=row.attempt))


def _cancel(row: HomeCopy, helper: Connect) -> None:
    """A copy may have been finished before the helper heard."""
    report = helper().report("cancel_home", **_named(row))
    if report["state"] == "done":
        _complete(row, report)
    elif report["state"] == "cancelled":
        _end_cancelled(row, "")


STEPS: dict[str, Callable[[HomeCopy, Connect], None]] = {
    State.LOCKING: _schedule,
    State.NOTIFYING: _await_notice,
    State.WAITING: _await_due_date,
    State.COPYING: _follow_copy,
    State.CANCELLING: _cancel,
}


def _named(row: HomeCopy) -> dict[str, object]:
    return {"id": str(row.pk), "login": row.login.name, "uid": row.uid}


def _take_report(row: HomeCopy, report: Answer) -> None:
    match report["state"]:
        case "done":
            _complete(row, report)
        case "failed":
            _fail(row, f"{COPY_FAILED}: {report['message']}")
        case "cancelled":
            _end_cancelled(row, FORGOTTEN)
        case "waiting":  # Root has lengthened the period.
            row.unchanged().move(State.WAITING, due_at=after(report["seconds_left"] + 1))
        case _:
            row.unchanged().update(problem="")


@transaction.atomic
def _complete(row: HomeCopy, report: Answer) -> None:
    if not row.unchanged().move(
        State.COMPLETED, **{key: report[key] for key in ("place", "bytes", "entries", "left_out")}
    ):
        return
    row.refresh_from_db()
    AuditEvent.record(None, Action.HOME_COPIED, row, f"{row.summary}: {row.place}", people=[row.recipient])
    readers = {person.email for person in (row.actor, row.recipient) if person and person.is_active}
    for address in readers | {row.address}:
        queue_mail(address, "adoption/mail/home_copied.txt", copy=row)


@transaction.atomic
def _end_cancelled(row: HomeCopy, cause: str) -> None:
    if not row.unchanged().move(State.CANCELLED, problem=cause):
        return
    AuditEvent.record(None, Action.HOME_CANCELLED, row, cause)
    if row.noticed_at or (row.notice and row.notice.state != Mail.State.FAILED):
        queue_mail(row.address, "adoption/mail/home_cancelled.txt", copy=row)
    if cause:
        _tell_staff(row, cause)


@transaction.atomic
def _fail(row: HomeCopy, cause: str) -> None:
    if row.unchanged().move(State.FAILED, problem=cause):
        AuditEvent.record(None, Action.HOME_FAILED, row, cause)
        _tell_staff(row, cause)


def _tell_staff(row: HomeCopy, cause: str) -> None:
    row.problem = cause
    for person in User.objects.staff():
        queue_mail(person.email, "adoption/mail/home_failed.txt", copy=row)


def _pause(under_way: HomeCopyQuerySet) -> float:
    """The longer nothing has changed, the less often it looks."""
    changed_at = under_way.aggregate(at=Max("changed_at"))["at"]
    if changed_at is None:
        return AT_REST_SECONDS
    return float(min(1 + (timezone.now() - changed_at).total_seconds() / 4, AT_REST_SECONDS))
