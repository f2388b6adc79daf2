"""The file's `people`. It names them by address, which may have changed in the portal since."""

from accounts.auth import administrators
from accounts.mail.change_notices import tell_of_changes
from accounts.models import User
from portal.site_file import history
from portal.site_file.merging import Load, last_loaded, loaded_as
from portal.site_file.mistakes import SiteFileError
from portal.site_file.tables import Table, tables


class Addresses:
    """Whom the file means by each address."""

    def __init__(self, document: Table) -> None:
        self.listed = {_tidy(table.get("email", "")) for _where, table in tables("people", document)}
        self.loaded = {_tidy(address): pk for pk, address in loaded_as(User, "email").items()}
        self.earlier = {_tidy(address): pk for address, pk in history.earlier_values(User, "email").items()}
        self.in_file: dict[str, User] = {}

    def person_of(self, table: Table) -> User | None:
        """An address that has passed to someone else must not bring them the roles of its first holder."""
        address, username, name = _tidy(table.get("email", "")), table.get("username"), table.get("name")
        holder = _locked(email__iexact=address) if address else None
        if holder and holder.username == username:
            return holder
        moved = (
            _locked(pk=self.loaded.get(address))
            or _locked(pk=self.earlier.get(address))
            or history.readdressed_in_release(username or "", name or "")
        )
        if not moved or _tidy(moved.email) in self.listed:  # If listed, they have a table of their own.
            return holder
        last = last_loaded(moved)
        if username:
            is_meant = username in (moved.username, last.get("username")) or (name == moved.name and not holder)
        else:
            is_meant = bool(last) or not holder
        return moved if is_meant else holder

    def coordinator(self, address: str) -> User | None:
        return self.in_file.get(_tidy(address)) or self.person_of({"email": address})


def _tidy(address: str) -> str:
    return address.strip().lower()[:1000]


def _locked(**lookup: object) -> User | None:
    return User.objects.select_for_update().filter(**lookup).first()


def load_people(load: Load, document: Table, addresses: Addresses) -> None:
    had_administrator, demoted = bool(administrators.lock()), None
    places: dict[int, str] = {}
    for where, table in tables("people", document):
        address = _tidy(table.get("email", ""))
        person = addresses.person_of(table)
        if person and (first := places.setdefault(person.pk, where)) != where:
            raise SiteFileError(
                f"{where}.email", f"expected another person, but this one is {first} too: {person.email}"
            )
        if person:
            changes = load.merge(where, person, table, fixed=["email"] if person.email.lower() != address else [])
            tell_of_changes(person, None, changes)
            if "is_staff" in changes and not person.is_staff:
                demoted = (f"{where}.is_staff", administrators.refusal(person))
        else:
            person = User()
            person.set_unusable_password()
            load.merge(where, person, table)
        addresses.in_file[address] = person
    # At the end, since a later table may name the successor.
    if had_administrator and demoted and not administrators.lock():
        raise SiteFileError(*demoted)
