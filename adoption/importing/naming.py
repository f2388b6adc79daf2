"""Finds whom staff mean by a login, a username, an address or a name."""

from collections import defaultdict

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from accounts.roster.reading import address_in
from adoption.importing.people import Fate, Person, Portal


class Names:
    """Of everyone who will be in the portal with an open account."""

    def __init__(self, people: list[Person], portal: Portal) -> None:
        users = [user for user in portal.users.values() if user.is_active]
        present = [one for one in people if one.fate != Fate.LEFT_OUT and (not one.user or one.user.is_active)]
        self.by_login = {person.login.lower(): person.username for person in present}
        self.usernames = {user.username for user in users} | {person.username for person in present}
        self._exact = {username.lower(): username for username in self.usernames}
        self._exact |= {user.email.lower(): user.username for user in users if user.email}
        self._exact |= {person.address: person.username for person in present if person.address}
        self._by_name: dict[str, set[str]] = defaultdict(set)
        for user in users:
            self._by_name[_folded(user.name)].add(user.username)
        for person in present:
            self._by_name[_folded(person.name)].add(person.username)

    def username_of(self, text: str) -> str:
        """Raises ValidationError."""
        key = address_in(text).lower()
        exact = {found[key] for found in (self.by_login, self._exact) if key in found}
        if len(exact) > 1:
            words = _("“%s” is one person's login and another's username. Give an e-mail address or a full name.")
            raise ValidationError(words % text)
        named = exact or self._by_name.get(_folded(text), set())
        if len(named) > 1:
            raise ValidationError(_("Several people are named “%s”. Give a login or an e-mail address.") % text)
        if not named:
            words = _("“%s” is neither in this import nor in the portal. Correct that, or first add them under People.")
            raise ValidationError(words % text)
        return next(iter(named))


def _folded(name: str) -> str:
    """A spreadsheet curls an apostrophe unasked."""
    return name.casefold().replace("\u2019", "'")
