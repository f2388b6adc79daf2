"""What staff do in the outbox. Nothing here reads a mail's body, which may hold a link that sets a password."""

from collections.abc import Collection
from uuid import UUID

from django.db import transaction
from django.db.models import Case, F, Q, QuerySet, Value, When
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.auth import rate_limits
from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, Mail, User
from accounts.models.mail import GIVE_UP_AFTER
from core.background import enqueue_on_commit
from core.errors import Conflict
from core.staff import require_staff

State = Mail.State
IN_STATE = {
    State.SENT: Q(sent_at__isnull=False),
    State.FAILED: Q(sent_at=None, due_at=None),
    State.DEFERRED: Q(sent_at=None, due_at__isnull=False) & ~Q(error=""),
    State.QUEUED: Q(sent_at=None, due_at__isnull=False, error=""),
}
UNSENT = "unsent"


def listed(words: str = "", state: str = "") -> QuerySet[Mail]:
    """Each row also has `may_retry`, and `state_name` to sort by. A `state` may also be UNSENT."""
    mails = Mail.objects.select_related("sender").defer("body")
    mails = mails.annotate(
        may_retry=Case(When(_is_retriable(), then=True), default=False),
        state_name=Case(*(When(condition, then=Value(name)) for name, condition in IN_STATE.items())),
    )
    if state == UNSENT:
        mails = mails.filter(sent_at=None)
    elif state in State.values:
        mails = mails.filter(IN_STATE[State(state)])
    if words := words.strip()[:200]:
        return mails.filter(Q(recipient__icontains=words) | Q(subject__icontains=words) | Q(error__icontains=words))
    return mails


@transaction.atomic
def retry(actor: User, ids: Collection[UUID]) -> int:
    """Gives how many are tried again. It skips those that are sent, are being tried now, or have been erased."""
    require_staff(actor)
    mails = list(Mail.objects.select_for_update().filter(_is_retriable(), pk__in=ids).defer("body"))
    for mail in mails:
        Mail.objects.filter(pk=mail.pk).update(due_at=timezone.now(), sender_has_seen=False, staff_have_seen=False)
        AuditEvent.record(actor, AuditEvent.Action.MAIL_RETRIED, mail, mail.recipient)
    enqueue_on_commit("accounts.tasks.send_mail")
    return len(mails)


@transaction.atomic
def send_test(actor: User) -> Mail:
    """Only to oneself, and through the outbox, so that it meets whatever other mail meets."""
    require_staff(actor)
    rate_limits.MAIL_BY_RECIPIENT.spend(f"test {actor.email}")
    AuditEvent.record(actor, AuditEvent.Action.MAIL_TESTED, actor)
    if mail := queue_mail(actor.email, "accounts/mail/test.txt"):
        return mail
    raise Conflict(_("You have no e-mail address to send it to."))


def erase_failed() -> None:
    """A mail that has failed keeps its body only for as long as it would have waited."""
    old = Mail.objects.filter(due_at=None, created_at__lt=timezone.now() - GIVE_UP_AFTER)
    old.exclude(body="").update(body="")


def _is_retriable() -> Q:
    now = timezone.now()
    has_failed = Q(due_at=None, created_at__gte=now - GIVE_UP_AFTER) & ~Q(body="")
    is_resting = Q(due_at__gt=now, attempts=F("failed_attempt"))
    return Q(sent_at=None) & (has_failed | is_resting)
