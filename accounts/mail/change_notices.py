"""Tells a person what someone else has changed about them."""

from accounts.mail.outbox import queue_mail
from accounts.models import User
from accounts.models.audit import Changes

# A change of address has mail of its own, to both addresses.
TOLD = ("name", "username", "affiliation", "is_supervisor", "is_staff")


def tell_of_changes(person: User, actor: User | None, changes: Changes) -> None:
    """`actor` is None for the site file and the command line."""
    told = {name: {"old": changes[name][0], "new": changes[name][1]} for name in TOLD if name in changes}
    if told and person != actor:
        queue_mail(person.email, "accounts/mail/person_changed.txt", actor=actor, changed=told)
    if "supervisor" in changes:
        tell_of_handover(
            person, actor, User.objects.filter(username=changes["supervisor"][0]).first(), person.supervisor
        )


def tell_of_handover(person: User, actor: User | None, earlier: User | None, supervisor: User | None) -> None:
    for reader in {person, earlier, supervisor} - {actor}:
        if reader:
            queue_mail(reader.email, "accounts/mail/handed_over.txt", person=person, supervisor=supervisor, actor=actor)
