"""Proposes a supervisor for each person: whom staff named, or else the coordinator of their default account."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from adoption.importing.naming import Names
from adoption.importing.people import Fate, Person, Portal
from adoption.importing.projects import Proposal, keys_of


def propose_supervisors(people: list[Person], proposals: list[Proposal], names: Names, portal: Portal) -> None:
    by_key = {proposal.key: proposal for proposal in proposals if not proposal.is_left_out}
    coordinators = {username for proposal in by_key.values() for username in proposal.coordinators}
    for person in people:
        if person.fate == Fate.LEFT_OUT:
            continue
        if person.user and person.user.supervisor_id:
            person.supervisor = portal.users[person.user.supervisor_id].username
        if "supervisor" in person.given:
            _take_named(person, names, is_open_to_change=not person.supervisor or person.login in portal.vacant)
        elif person.fate == Fate.NEW and person.username not in coordinators:
            own = next((by_key[key] for key in keys_of(person) if key in by_key), None)
            person.supervisor = _head_of(own, names) if own else ""


def _take_named(person: Person, names: Names, *, is_open_to_change: bool) -> None:
    try:
        named = names.username_of(text) if (text := person.given["supervisor"]) else ""
    except ValidationError as error:
        person.errors.append(_("Supervisor: %s") % error.message)
        return
    if named == person.username:  # A list of labs names each head as their own.
        named = ""
    if named == person.supervisor:
        return
    if not is_open_to_change:
        person.warnings.append(_("They have a supervisor already, whom only their page can change."))
        return
    person.supervisor = named
    if person.user:
        person.edits["supervisor"] = named


def _head_of(proposal: Proposal, names: Names) -> str:
    """The nearest coordinator up the tree. Of several it is the scheduler's own, if that is one alone."""
    nearest = next((one for one in (proposal, *proposal.ancestors) if one.coordinators), proposal)
    in_scheduler = {names.by_login.get(login) for login in nearest.heads}
    heads = [username for username in nearest.coordinators if username in in_scheduler] or nearest.coordinators
    return heads[0] if len(heads) == 1 and heads[0] in names.usernames else ""
