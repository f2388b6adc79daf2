"""A provider says who someone is. It never makes an account, and never reopens one.

An identity joins an account in two ways only: the account's owner confirms it while signed in, or the site's directory
names the account's logins. An address alone is not enough, since a provider may give it to someone else.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from accounts.auth import credentials
from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, ExternalIdentity, User
from accounts.signals import directory_visited
from core.errors import Conflict


@dataclass(frozen=True)
class Visitor:
    """Someone who has just signed in to a provider. `label` is for people to read, and decides nothing."""

    issuer: str
    subject: str
    label: str


def person_for(visitor: Visitor) -> User | None:
    return User.objects.filter(identities__issuer=visitor.issuer, identities__subject=visitor.subject).first()


def holder_of(address: str) -> User | None:
    """PostgreSQL's iexact takes a dotless i for an i. As bytes, only A to Z change case."""
    user = User.objects.filter(email__iexact=address).first() if address else None
    return user if user and user.email.encode().lower() == address.encode().lower() else None


@transaction.atomic
def link(actor: User, visitor: Visitor) -> None:
    """The owner's own word, from inside their account."""
    credentials.require_current(actor)
    if person_for(visitor) != actor:
        _link(actor, visitor, "confirmed while signed in")


def link_by_directory(visitor: Visitor, logins: Collection[str], addresses: Collection[str]) -> User | None:
    """The entry must hold the person's address too: staff can record a login, but cannot change an address."""
    for person in filter(None, map(holder_of, addresses)):
        if _has_only_logins(person, logins):
            with suppress(Conflict):  # If this is a second click, the first has linked it.
                _link(person, visitor, "the directory names their login")
    return person_for(visitor)


def link_to_imported(
    visitor: Visitor, logins: Collection[str], addresses: Collection[str], uid: int | None
) -> User | None:
    """An imported person as whom nobody has signed in needs no address, since nobody else holds a way in."""
    with suppress(Conflict), transaction.atomic():
        for _receiver, person in directory_visited.send(User, logins=logins, addresses=addresses, uid=uid):
            if isinstance(person, User):
                _link(person, visitor, "the directory names their imported login")
    return person_for(visitor)


@transaction.atomic
def unlink(identity: ExternalIdentity, actor: User) -> None:
    """It signs the person out everywhere, since any of their sessions may have come by this identity."""
    person = identity.user
    if not (actor == person or actor.is_staff):
        raise PermissionDenied
    AuditEvent.record(actor, AuditEvent.Action.IDENTITY_UNLINKED, person, str(identity))
    queue_mail(person.email, "accounts/mail/identity.txt", identity=identity, is_linked=False)
    identity.delete()
    credentials.end_sessions(person)


def _has_only_logins(person: User, names: Collection[str]) -> bool:
    """Every one, or staff could give the person one more, named after themselves. A shared cluster has no real name."""
    logins = [login for login in person.logins.all() if login.exists and not login.cluster.is_shared]
    return bool(logins) and all(login.name in names for login in logins)


@transaction.atomic
def _link(person: User, visitor: Visitor, proof: str) -> None:
    if not User.objects.select_for_update().filter(pk=person.pk, is_active=True).first():
        raise Conflict(_("This account is closed."))
    try:
        identity = person.identities.create(issuer=visitor.issuer, subject=visitor.subject, label=visitor.label)
    except IntegrityError:
        raise Conflict(_("One of the two accounts is linked to another already. Unlink that first.")) from None
    AuditEvent.record(person, AuditEvent.Action.IDENTITY_LINKED, person, f"{identity}, {proof}")
    queue_mail(person.email, "accounts/mail/identity.txt", identity=identity, is_linked=True)
