"""Mail that the server has not taken, for whoever caused it and for staff."""

from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.models import AccountRequest, Mail, User

# With no error, as when the worker is down or a whole class is ahead of it.
LATE_AFTER = timedelta(minutes=5)


def visible_to(user: User) -> QuerySet[Mail]:
    unsent = Mail.objects.filter(sent_at=None)
    return unsent if user.is_staff else unsent.filter(sender=user)


def in_trouble(user: User) -> QuerySet[Mail]:
    """What this person has yet to hear of, or has heard of and is still stuck."""
    is_news = Q(sender=user, sender_has_seen=False)
    if user.is_staff:
        is_news |= Q(staff_have_seen=False)
    return visible_to(user).filter(_is_stuck(), is_news)


def news_for_staff() -> QuerySet[Mail]:
    return Mail.objects.filter(_is_stuck(), sent_at=None, staff_have_seen=False)


def _is_stuck() -> Q:
    return ~Q(error="") | Q(created_at__lt=timezone.now() - LATE_AFTER)


@transaction.atomic
def dismiss_failed(actor: User) -> None:
    """The sender's word does not hide a failure from staff, nor theirs from the sender."""
    failed = visible_to(actor).filter(due_at=None)
    failed.filter(sender=actor).update(sender_has_seen=True)
    if actor.is_staff:
        failed.update(staff_have_seen=True)


def invitations(students: Iterable[AccountRequest]) -> dict[str, Mail]:
    """By address, those that the server has not taken. An invitation is the first mail after its row."""
    invited = {row.email: row for row in students if row.state == AccountRequest.State.INVITED}
    first: dict[str, Mail] = {}
    since = min((row.created_at for row in invited.values()), default=timezone.now())
    for mail in Mail.objects.filter(recipient__in=invited, created_at__gte=since).defer("body").order_by("created_at"):
        if mail.created_at >= invited[mail.recipient].created_at:
            first.setdefault(mail.recipient, mail)
    return {address: mail for address, mail in first.items() if not mail.sent_at}
