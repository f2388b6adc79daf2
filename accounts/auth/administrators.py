"""A site always keeps an administrator who can sign in."""

from typing import Any

from django.utils.translation import gettext as _

from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, User
from core.errors import Conflict
from core.turns import CALENDAR


def lock() -> list[int]:
    """Their ids. Until the transaction ends, a second removal waits here, and then sees the first."""
    return list(User.objects.staff().select_for_update().order_by("pk").values_list("pk", flat=True))


def is_last(person: User) -> bool:
    """Call it in the transaction that would remove them, before changing their row."""
    return lock() == [person.pk]


def require_another(person: User) -> None:
    if is_last(person):
        raise Conflict(refusal(person))


def refusal(person: User) -> str:
    return _("%(name)s is the only administrator. Make someone else an administrator first.") % {"name": person}


def keep_past_expiry(person: User) -> None:
    """The date stays, so the account expires as soon as there is another administrator. They are told once."""
    if User.objects.filter(pk=person.pk).exclude(warned_days=0).update(warned_days=0):
        AuditEvent.record(None, AuditEvent.Action.ADMINISTRATOR_KEPT, person, str(person.ends_on))
        queue_mail(person.email, "accounts/mail/administrator_kept.txt", caused_by=CALENDAR, person=person)


def refuse_deleting_the_last(instance: User, **kwargs: Any) -> None:
    """No page deletes a person, but a shell can. Raising here rolls the deletion back."""
    if instance.is_staff and instance.is_active and not lock():
        raise Conflict(refusal(instance))
