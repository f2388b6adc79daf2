"""Getting a request to its approvers: at once or in a digest, with reminders, and with questions back."""

from collections.abc import Iterable
from datetime import timedelta

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Value
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.auth import rate_limits
from accounts.mail.outbox import queue_mail
from accounts.models import AccountRequest, AuditEvent, LoginRequest, Membership, Remark, Renewal, Request, Site, User
from core.errors import Conflict
from core.turns import CALENDAR

KINDS = (AccountRequest, Membership, Renewal, LoginRequest)
DIGEST_HOUR = 7

Chased = Request.Chased


def awaiting(user: User) -> list[Request]:
    """The oldest first."""
    found = [
        *AccountRequest.objects.awaiting(user).select_related("supervisor"),
        *Membership.objects.awaiting(user).select_related("user", "project"),
        *Renewal.objects.awaiting(user).select_related("user", "membership__project"),
        *LoginRequest.objects.awaiting(user).select_related("user"),
    ]
    return sorted(found, key=lambda request: request.waiting_since)


def count_awaiting(user: User) -> int:
    first, *others = (kind.objects.awaiting(user).order_by().values_list(Value(1)) for kind in KINDS)
    return first.union(*others, all=True).count()


def announce(request: Request) -> None:
    _mail(request, (person for person in request.approvers() if not person.wants_digest), "to_decide")


@transaction.atomic
def ask(request: Request, actor: User, text: str) -> None:
    if request not in awaiting(actor):
        raise PermissionDenied(_("Only an approver of this request may ask a question about it."))
    if _add_remark(request, actor, text):
        queue_mail(request.applicant[1], "accounts/mail/question.txt", request=request, asker=actor, text=text)


@transaction.atomic
def answer(request: Request, text: str) -> None:
    """The caller has made sure that this is the applicant."""
    askers = set(User.objects.filter(pk__in=Remark.objects.filter(**{request.kind: request}).values("asker")))
    if request.decided_at or not askers:
        raise Conflict(_("No question is waiting for your answer."))
    rate_limits.ANSWERS_BY_APPLICANT.spend(request.applicant[1])
    if _add_remark(request, None, text):
        _mail(request, askers, "answer", text=text)


def send_reminders() -> None:
    """Remind the approvers of what has waited too long, and later tell staff."""
    site, now = Site.current(), timezone.now()
    for kind in KINDS:
        for request in kind.objects.pending().exclude(chased=Chased.ESCALATED):
            waited = now - request.waiting_since
            if waited >= timedelta(days=site.escalate_days):
                _remind(request, Chased.ESCALATED)
            elif waited >= timedelta(days=site.remind_days) and request.chased == Chased.NOT_YET:
                _remind(request, Chased.REMINDED)


def send_digests() -> None:
    now = timezone.localtime()
    due = User.objects.filter(wants_digest=True, is_active=True).exclude(digest_sent_on=now.date())
    for user in due if now.hour >= DIGEST_HOUR else []:
        with transaction.atomic():
            if due.filter(pk=user.pk).update(digest_sent_on=now.date()) and (requests := awaiting(user)):
                queue_mail(user.email, "accounts/mail/digest.txt", caused_by=CALENDAR, requests=requests)


@transaction.atomic
def _remind(request: Request, step: Request.Chased) -> None:
    if not type(request)._default_manager.filter(pk=request.pk, chased=request.chased).update(chased=step):
        return
    if step == Chased.ESCALATED:
        AuditEvent.record(None, AuditEvent.Action.REQUEST_ESCALATED, request)
        _mail(request, User.objects.staff().exclude(email=request.applicant[1]), "escalated")
    else:
        _mail(request, (person for person in request.approvers() if not person.wants_digest), "reminder")


def _add_remark(request: Request, asker: User | None, text: str) -> bool:
    """Not if it only repeats the last one, as a double click would."""
    last = Remark.objects.filter(**{request.kind: request}).last()
    if last and (last.asker, last.text) == (asker, text):
        return False
    Remark.objects.create(asker=asker, text=text, **{request.kind: request})
    return True


def _mail(request: Request, people: Iterable[User], template: str, **context: str) -> None:
    for person in people:
        queue_mail(person.email, f"accounts/mail/{template}.txt", request=request, approver=person, **context)
