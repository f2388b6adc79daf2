"""Last days, suspension and reinstatement. Reopening gives all back, except the credentials that closing ended."""

from collections import defaultdict
from datetime import date, timedelta

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.approvals import memberships
from accounts.approvals.supervision import require_manager
from accounts.audit.changes import audited
from accounts.auth import administrators, credentials
from accounts.auth.credentials import Credential
from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, Membership, User
from accounts.models.renewal import renewal_path
from accounts.signals import access_changed, closed, reopened
from core.errors import Conflict
from core.turns import CALENDAR

WARN_DAYS = (7, 30)
ENDED_BY_SUSPENSION = (Credential.SESSIONS, Credential.TOKENS)

Action = AuditEvent.Action


@transaction.atomic
def set_end(person: User, actor: User, ends_on: date | None) -> None:
    require_manager(person, actor)
    earlier = User.objects.values_list("ends_on", flat=True).get(pk=person.pk)
    move_end(person, actor, ends_on)
    if ends_on != earlier and not person.is_suspended:
        context = {"actor": actor, "ends_on": ends_on, "earlier": earlier}
        queue_mail(person.email, "accounts/mail/end_set.txt", caused_by=actor.email, **context)


def move_end(person: User, actor: User, ends_on: date | None) -> None:
    """The caller has checked the actor. It reopens an account that has expired, but not a suspended one."""
    with audited(actor, Action.END_SET, person, ["ends_on"]):
        User.objects.filter(pk=person.pk).exclude(ends_on=ends_on).update(ends_on=ends_on, warned_days=None)
    _reopen(person, actor, "")


@transaction.atomic
def suspend(person: User, actor: User, reason: str, *, cancel_jobs: bool = False) -> None:
    _require_staff(person, actor)
    administrators.require_another(person)
    if not User.objects.filter(pk=person.pk, is_suspended=False).update(is_suspended=True, is_active=False):
        raise Conflict(_("This account is suspended already."))
    AuditEvent.record(actor, Action.ACCOUNT_SUSPENDED, person, reason)
    credentials.end(person, ENDED_BY_SUSPENSION)
    _close(person, actor, reason, cancel_jobs=cancel_jobs)


@transaction.atomic
def reinstate(person: User, actor: User, reason: str = "") -> None:
    _require_staff(person, actor)
    if not User.objects.filter(pk=person.pk, is_suspended=True).update(is_suspended=False):
        raise Conflict(_("This account is not suspended."))
    # Again, for a suspension by version 0.1, which ended none of them.
    credentials.end(person, ENDED_BY_SUSPENSION)
    if not _reopen(person, actor, reason, was_suspended=True):
        raise Conflict(_("This account has expired. Set a later expiry date first."))


def expire() -> None:
    today = timezone.localdate()
    overdue = User.objects.filter(is_active=True, ends_on__lt=today)
    for person in overdue:
        with transaction.atomic():
            if administrators.is_last(person):
                administrators.keep_past_expiry(person)
            elif overdue.filter(pk=person.pk).update(is_active=False):
                AuditEvent.record(None, Action.ACCOUNT_EXPIRED, person, str(person.ends_on))
                _close(person, None, "", cancel_jobs=False)
    for membership in Membership.objects.granted().filter(ends_on__lt=today):
        memberships.expire(membership)


@transaction.atomic
def warn() -> None:
    """Each person hears of their own end, and each approver gets one list."""
    lists: dict[User, list[tuple[User, Membership | None, date | None]]] = defaultdict(list)
    for days in WARN_DAYS:
        is_due = Q(ends_on__lte=timezone.localdate() + timedelta(days=days)) & (
            Q(warned_days=None) | Q(warned_days__gt=days)
        )
        people = User.objects.filter(is_due, is_active=True)
        members = Membership.objects.granted().filter(is_due, user__is_active=True)
        due = [
            (person, None, person.ends_on, User.objects.to_ask_for(person.supervisor, but=person))
            for person in people.select_for_update()
        ] + [(row.user, row, row.ends_on, row.approvers()) for row in members.select_for_update(of=["self"])]
        people.update(warned_days=days)
        members.update(warned_days=days)
        for person, membership, ends_on, approvers in due:
            context = {"membership": membership, "ends_on": ends_on, "path": renewal_path(person)}
            queue_mail(person.email, "accounts/mail/ends_soon.txt", caused_by=CALENDAR, **context)
            for approver in approvers:
                lists[approver].append((person, membership, ends_on))
    for approver, rows in lists.items():
        queue_mail(approver.email, "accounts/mail/ends_listed.txt", caused_by=CALENDAR, rows=rows)


def _require_staff(person: User, actor: User) -> None:
    if person == actor or not actor.is_staff:
        raise PermissionDenied(_("Only an administrator may do this, and never for themselves."))


def _close(person: User, actor: User | None, reason: str, *, cancel_jobs: bool) -> None:
    person.refresh_from_db()
    closed.send(User, user=person, actor=actor, reason=reason, cancel_jobs=cancel_jobs)
    access_changed.send(User, user=person)
    context = {"person": person, "reason": reason, "cancel_jobs": cancel_jobs, "path": renewal_path(person)}
    queue_mail(person.email, "accounts/mail/closed.txt", caused_by="" if actor else CALENDAR, **context)


def _reopen(person: User, actor: User, reason: str, *, was_suspended: bool = False) -> bool:
    may_reopen = User.objects.filter(pk=person.pk, is_active=False, is_suspended=False)
    is_reopened = bool(may_reopen.exclude(ends_on__lt=timezone.localdate()).update(is_active=True))
    person.refresh_from_db()
    if is_reopened:
        AuditEvent.record(actor, Action.ACCOUNT_REINSTATED, person, reason)
        # No session works while an account is closed, and none from before may work again.
        credentials.end_sessions(person)
        reopened.send(User, user=person)
        access_changed.send(User, user=person)
        queue_mail(person.email, "accounts/mail/reopened.txt", person=person, was_suspended=was_suspended)
    return is_reopened
