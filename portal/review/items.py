"""The things that wait for the review, and their kinds."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum

from django.utils import timezone
from django.utils.functional import Promise
from django.utils.translation import gettext as _

from accounts.models import User
from core.errors import Conflict

# For something that has expired in the backup, and was renewed until a day that was lost.
GRACE_DAYS = 30

Act = Callable[[User | None], object]
"""Is given the reviewer, who is None at the command line."""


class Choice(StrEnum):
    ACCEPT = "accept"
    """Go by the backup."""
    REFUSE = "refuse"


@dataclass(frozen=True)
class Kind:
    name: str
    title: Promise
    explanation: Promise
    accepting: Promise
    refusing: Promise
    suggested: Choice | None = None
    """None where the cluster differs from the backup, and only staff can know which is right."""


@dataclass(frozen=True)
class Item:
    kind: Kind
    key: object
    person: User | None = None
    detail: str = ""
    accept: Act | None = None
    """None where ending the review is enough."""
    refuse: Act | None = None

    @property
    def id(self) -> str:
        return f"{self.kind.name}:{self.key}"


def named(actor: User | None) -> User:
    """For a decision that bears its maker's name."""
    if actor is None:
        raise Conflict(_("This decision needs an administrator's name. Give their e-mail address with --by."))
    return actor


def end_of_grace() -> date:
    return timezone.localdate() + timedelta(days=GRACE_DAYS)


def reason() -> str:
    return _("Decided when the portal was restored from a backup.")
