"""Changing a person's address. Whoever reads that mailbox can set their password, so staff's word is not enough.

1. Staff propose an address. The old one is told, and the new one gets a link.
2. The owner opens that link, and shows that the account is theirs: they are signed in to it, or they write to their
   homes on the clusters (`clusters.access.address_proof`).
3. The address changes, every link that was mailed before ends, and both addresses are told.

A command on the portal's machine goes straight to the third step.
"""

from uuid import UUID

from django.core import signing
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from accounts.auth import credentials
from accounts.mail.outbox import queue_mail
from accounts.models import AddressChange, AuditEvent, User
from accounts.models.address_change import ADDRESS_SALT
from core.errors import Conflict, atomic_or_conflict

Action = AuditEvent.Action


@atomic_or_conflict()
def propose(person: User, actor: User, address: str) -> AddressChange:
    """It replaces an earlier proposal. Raises ValidationError."""
    if not actor.is_staff:
        raise PermissionDenied(_("Only an administrator may do this."))
    person = User.objects.select_for_update().get(pk=person.pk)
    check_proposal(person, address)
    AddressChange.objects.filter(user=person).delete()
    change = AddressChange.objects.create(user=person, address=address, proposer=actor)
    AuditEvent.record(actor, Action.ADDRESS_PROPOSED, person, address)
    queue_mail(person.email, "accounts/mail/address_proposed.txt", change=change)
    queue_mail(address, "accounts/mail/address_to_confirm.txt", caused_by=actor.email, change=change)
    return change


def check_proposal(person: User, address: str) -> None:
    if not person.is_active:
        raise ValidationError(_("A closed account cannot confirm an e-mail address. Reopen the account first."))
    _check_address(person, address)


def waiting_for(person: User) -> AddressChange | None:
    return AddressChange.objects.current().filter(user=person).first()


def change_for_token(token: str) -> AddressChange | None:
    try:
        pk = UUID(signing.Signer(salt=ADDRESS_SALT, sep=".").unsign(token))
    except signing.BadSignature:
        return None
    return AddressChange.objects.current().select_related("user").filter(pk=pk).first()


@transaction.atomic
def withdraw(person: User, actor: User) -> None:
    if not (actor == person or actor.is_staff):
        raise PermissionDenied
    if change := AddressChange.objects.select_for_update().filter(user=person).first():
        AuditEvent.record(actor, Action.ADDRESS_WITHDRAWN, person, change.address)
        change.delete()


def confirm(change: AddressChange, actor: User) -> None:
    """By someone who holds its link. Raises ValidationError."""
    if actor != change.user:
        raise PermissionDenied(_("Only the owner of the account may confirm its e-mail address."))
    carry_out(change, "confirmed while signed in")


@atomic_or_conflict()
def carry_out(change: AddressChange, proof: str) -> User:
    """The caller has seen the owner's proof, and names it for the log. Raises ValidationError."""
    person = User.objects.select_for_update().get(pk=change.user_id)
    if not AddressChange.objects.current().filter(pk=change.pk).exists():
        raise Conflict(_("This request has just been withdrawn, or has expired."))
    _move(person, person, change.address, f"proposed by {change.proposer.username}, {proof}")
    return person


@atomic_or_conflict()
def change_from_shell(person: User, address: str) -> None:
    """Whoever can run the portal's commands holds its keys already. Raises ValidationError."""
    _move(User.objects.select_for_update().get(pk=person.pk), None, address, "by change_address")


def _move(person: User, actor: User | None, address: str, how: str) -> None:
    _check_address(person, address)
    earlier = person.email
    # Before the change, while the old address still says which language its reader has chosen.
    queue_mail(earlier, "accounts/mail/address_changed.txt", person=person, earlier=earlier, address=address)
    person.email = address
    person.save(update_fields=["email"])
    credentials.end_links(person)
    AuditEvent.record(actor, Action.ADDRESS_CHANGED, person, how, changes={"email": (earlier, address)})
    queue_mail(address, "accounts/mail/address_changed.txt", person=person, earlier=earlier, address=address)


def _check_address(person: User, address: str) -> None:
    User._meta.get_field("email").clean(address, person)
    if address == person.email:
        raise ValidationError(_("This is their e-mail address already."))
    if User.objects.filter(email__iexact=address).exclude(pk=person.pk).exists():
        raise ValidationError(_("This e-mail address is in use."))
