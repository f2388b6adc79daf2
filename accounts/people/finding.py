"""Finding people by what is typed, among those whom the searcher may know of."""

import re
from dataclasses import dataclass
from enum import StrEnum

from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts.models import Membership, Project, User

MAX_WORDS = 5
MAX_TEXT = 200


class Among(StrEnum):
    """Who is a valid choice for a field."""

    ANYONE = "anyone"
    ACTIVE = "active"
    PROFESSORS = "professors"

    @property
    def people(self) -> QuerySet[User]:
        if self == Among.PROFESSORS:
            return User.objects.supervisors()
        return User.objects.all() if self == Among.ANYONE else User.objects.filter(is_active=True)


@dataclass(frozen=True)
class Suggestion:
    username: str
    name: str
    detail: str


def suggest(chooser: User, among: Among, text: str, most: int) -> list[Suggestion]:
    """Someone whose address the chooser may not read is neither found by it nor shown with it."""
    found, exact = _known_to(chooser, among), []
    if words := _words(text):
        by_name = matching(text, ("name", "username"))
        found = found.filter(by_name | (Q(is_close=True) & matching(text)))
        exact = list(found.filter(username__iexact=words[0]))
    people = dict.fromkeys([*exact, *found.order_by("name", "pk")[:most]])
    return [_suggestion(person) for person in people][:most]


def describe(chooser: User, among: Among, usernames: list[str]) -> list[Suggestion]:
    return [_suggestion(person) for person in _known_to(chooser, among).filter(username__in=usernames)]


def matching(text: str, fields: tuple[str, ...] = ("name", "username", "email")) -> Q:
    """Each word is in one of the fields, so "silva ana" finds Ana Silva."""
    return Q(*(Q(*(_has(field, word) for field in fields), _connector="OR") for word in _words(text)))


def _words(text: str) -> list[str]:
    return text.replace("\0", "")[:MAX_TEXT].split()[:MAX_WORDS]


def _has(field: str, word: str) -> Q:
    if word.isascii():
        return Q(**{f"{field}__icontains": word})
    # SQLite's LIKE ignores the case of ASCII letters alone.
    return Q(**{f"{field}__iregex": re.escape(word)})


def _known_to(chooser: User, among: Among) -> QuerySet[User]:
    """Other pages show everyone the names of professors and coordinators, and approvers their own people."""
    close = User.objects.all()
    if not chooser.is_staff:
        members = Membership.objects.open().filter(project__in=Project.objects.coordinated_by(chooser)).values("user")
        students = User.objects.managed_by(chooser).values("pk")
        close = close.filter(Q(pk__in=members) | Q(pk__in=students) | Q(pk=chooser.pk))
    listed = Q(is_supervisor=True) | Q(Exists(Project.objects.filter(coordinators=OuterRef("pk"))))
    people = among.people.annotate(is_close=Exists(close.filter(pk=OuterRef("pk"))))
    found: QuerySet[User] = people.filter(Q(is_close=True) | (listed & Q(is_active=True)))
    return found


def _suggestion(person: User) -> Suggestion:
    if person.is_close:  # type: ignore[attr-defined]
        return Suggestion(person.username, str(person), person.email)
    return Suggestion(person.username, str(person), person.affiliation if person.is_supervisor else "")
