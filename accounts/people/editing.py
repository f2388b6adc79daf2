"""Staff add a person, and change their details and roles."""

from collections.abc import Collection
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from accounts.approvals import supervision
from accounts.audit.changes import difference, stored_values
from accounts.auth import administrators, passwords
from accounts.mail.change_notices import tell_of_changes
from accounts.mail.outbox import queue_mail
from accounts.models import AccountRequest, AuditEvent, User
from accounts.signals import supervisor_corrected
from core.errors import atomic_or_conflict
from core.staff import require_staff

EDITABLE = ("name", "username", "affiliation", "supervisor", "is_supervisor", "is_staff")
GIVEN_AT_FIRST = (*EDITABLE, "email", "ends_on")


@atomic_or_conflict()
def add_person(actor: User, **values: Any) -> User:
    """They choose their own password, by a mailed link. Raises ValidationError, by field."""
    require_staff(actor)
    person = User(**{name: values[name] for name in GIVEN_AT_FIRST if name in values})
    person.set_unusable_password()
    _check(person, GIVEN_AT_FIRST)
    person.save()
    changes = difference({}, stored_values(person, GIVEN_AT_FIRST))
    AuditEvent.record(actor, AuditEvent.Action.RECORD_ADDED, person, changes=changes)
    context = {"person": person, "actor": actor, "path": passwords.password_path(person)}
    queue_mail(person.email, "accounts/mail/person_added.txt", caused_by=actor.email, **context)
    return person


def locked(pk: int) -> User:
    """The administrators come first, or two who edit each other would each wait for the other."""
    administrators.lock()
    return User.objects.select_for_update().get(pk=pk)


@atomic_or_conflict()
def change_person(person: User, actor: User, **values: Any) -> User:
    """Gives the person as saved. What is not in `values` stays. Raises ValidationError, by field."""
    require_staff(actor)
    person = locked(person.pk)
    before, supervisor = stored_values(person, EDITABLE), person.supervisor
    changed = [name for name in EDITABLE if name in values and values[name] != getattr(person, name)]
    for name in changed:
        setattr(person, name, values[name])
    _check(person, changed)
    # The whole row would undo a suspension made since it was read.
    person.save(update_fields=changed)
    if "supervisor" in changed:
        note_correction(person, supervisor)
    if changes := difference(before, stored_values(person, EDITABLE)):
        AuditEvent.record(actor, AuditEvent.Action.RECORD_EDITED, person, changes=changes)
        tell_of_changes(person, actor, changes)
    return person


def note_correction(person: User, earlier_supervisor: User | None) -> None:
    """A supervisor whose account is closed has left, and was no mistake."""
    if earlier_supervisor and earlier_supervisor.is_active:
        supervisor_corrected.send(User, user=person, wrong=earlier_supervisor)


def _check(person: User, names: Collection[str]) -> None:
    """Only what changes, so that a supervisor who has left does not hold up a correction of the name."""
    rules = {
        "username": _check_username,
        "email": _check_address,
        "supervisor": _check_supervisor,
        "is_staff": _check_administrator,
    }
    errors = {}
    for name in names:
        try:
            if name != "supervisor":
                User._meta.get_field(name).clean(getattr(person, name), person)  # type: ignore[union-attr]
            if name in rules:
                rules[name](person)
        except ValidationError as error:
            errors[name] = error
    if errors:
        raise ValidationError(errors)


def _check_username(person: User) -> None:
    if not person.username.strip("."):  # A client would take it for a step in the API's path.
        raise ValidationError(_("Use letters, digits, dots, hyphens and underscores."))
    if User.objects.filter(username__iexact=person.username).exclude(pk=person.pk).exists():
        raise ValidationError(_("This username is in use."))
    if AccountRequest.objects.pending().filter(login__iexact=person.username).exists():
        raise ValidationError(_("A pending request already has this username."))


def _check_address(person: User) -> None:
    if User.objects.filter(email__iexact=person.email).exists():
        raise ValidationError(_("This e-mail address is in use."))
    if AccountRequest.objects.pending().filter(email__iexact=person.email).exists():
        raise ValidationError(_("They have requested an account themselves. Decide their request instead."))


def _check_supervisor(person: User) -> None:
    if person.supervisor:
        supervision.check_supervisor(person, person.supervisor)


def _check_administrator(person: User) -> None:
    if person.pk and person.is_staff and not person.email:
        raise ValidationError(_("An administrator needs an e-mail address. Give them one first."))
    if person.pk and not person.is_staff and administrators.is_last(person):
        raise ValidationError(administrators.refusal(person))
