"""Proposes a person for each Unix account, and says what stands in the way."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from django.db.models import TextChoices
from django.db.models.functions import Lower
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.approvals.login_names import free_username
from accounts.models import AccountRequest, AuditEvent, User
from adoption.importing.corrections import Corrections, PersonAction
from adoption.importing.survey import Found, Survey
from adoption.importing.table import Row, in_row
from clusters.models import Cluster, ImportedLogin, Login

SHOWN_NAMES = 10


class Fate(TextChoices):
    NEW = "new", gettext_lazy("New person")
    LINKED = "linked", gettext_lazy("Added to an existing person")
    KNOWN = "known", gettext_lazy("In the portal already")
    LEFT_OUT = "left_out", gettext_lazy("Left out")


class Source(TextChoices):
    """Where an address came from. A link that is mailed to it proves the login, unless it was typed."""

    DIRECTORY = "directory", gettext_lazy("From the directory")
    CLUSTER = "cluster", gettext_lazy("From the cluster")
    COMMAND = "command", gettext_lazy("From the command")
    TYPED = "typed", gettext_lazy("Typed, so no proof")


@dataclass
class Person:
    found: Found
    fate: Fate
    given: dict[str, str]
    """What staff said, in the table or on the page."""
    user: User | None = None
    username: str = ""
    name: str = ""
    address: str = ""
    source: Source = Source.TYPED
    supervisor: str = ""
    """A username, as are all references to people in a plan."""
    edits: dict[str, str] = field(default_factory=dict)
    """To a `user`, by field."""
    changes_vouch: bool = False
    """The address at which a link proves their login is another than before, or none."""
    projects: list[str] = field(default_factory=list)
    """The short names of those that they join."""
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def login(self) -> str:
        return self.found.login

    @property
    def is_arriving(self) -> bool:
        return self.fate in (Fate.NEW, Fate.LINKED)


class Portal:
    """Who is in the portal now, in a few queries."""

    def __init__(self, cluster: Cluster) -> None:
        self.users = {user.pk: user for user in User.objects.order_by("pk")}
        self.by_address = {user.email.lower(): user for user in self.users.values() if user.email}
        pending = list(AccountRequest.objects.pending().values_list(Lower("email"), "login"))
        self.applicants = {address for address, _login in pending}
        self.usernames = {user.username.lower() for user in self.users.values()} | {name for _email, name in pending}
        logins = cluster.logins.select_related("imported").defer("accounts", "applied", "encrypted_key")
        self.with_login = {login.user_id for login in logins}
        self.logins = {login.name: login for login in logins if login.state != Login.State.TAKEN}
        self.vacant = set(cluster.logins.vacant().values_list("name", flat=True))
        others = Login.objects.exclude(cluster=cluster).exclude(uid=None).values_list("name", "uid", "user")
        self.elsewhere = {(name, uid): self.users.get(user_id) for name, uid, user_id in others}


def propose_people(
    cluster: Cluster, portal: Portal, survey: Survey, corrections: Corrections, *, trusts_table: bool
) -> tuple[list[Person], list[str]]:
    """With the errors that are the table's, and no person's."""
    table, errors = _rows_by_login(survey, corrections.table)
    was_left_out, people = _left_out(cluster, survey), []
    for found in survey.people:
        row = table.get(found.login, Row(number=0, login=""))
        listed = {name: text for name in ("name", "address", "supervisor") if (text := getattr(row, name))}
        person = Person(found, Fate.NEW, listed | corrections.people.get(found.login, {}))
        person.name = person.given.get("name") or found.name or found.login
        person.address = person.given.get("address", next(iter(_held_addresses(found)), ""))
        if login := portal.logins.get(found.login):
            _as_known(person, login, portal)
        elif corrections.left_out.get(found.login, found.login in was_left_out):
            person.fate = Fate.LEFT_OUT
        else:
            _as_arriving(person, portal)
        person.source = _source(person, row.address if trusts_table else "")
        person.changes_vouch = _changes_vouch(person, login)
        people.append(person)
    _check_for_twins(people)
    return people, errors


def _rows_by_login(survey: Survey, rows: list[Row]) -> tuple[dict[str, Row], list[str]]:
    """A spreadsheet capitalises a first letter unasked."""
    logins = {found.login.lower(): found.login for found in survey.people}
    logins |= {found.login: found.login for found in survey.people}
    table, errors = dict[str, Row](), []
    for row in rows:
        if not (login := logins.get(row.login) or logins.get(row.login.lower())):
            errors.append(in_row(row.number, _("The cluster has no user “%s” who could be imported.") % row.login[:64]))
        elif _says(first := table.setdefault(login, row)) != _says(row):
            words = _("%(login)s is also in row %(row)d, with other details.")
            errors.append(in_row(row.number, words % {"login": login, "row": first.number}))
    return table, errors


def _says(row: Row) -> tuple[str, str, str]:
    return row.name, row.address, row.supervisor


def _left_out(cluster: Cluster, survey: Survey) -> set[str]:
    """Version 0.1 kept no such choices. After its import, each account that it did not take may have been one."""
    imports = AuditEvent.objects.filter(action=AuditEvent.Action.CLUSTER_IMPORTED, subject=cluster.slug)
    if (last := imports.first()) and not last.subject_id:
        return {found.login for found in survey.people} - set(cluster.imported.values_list("name", flat=True))
    return set(cluster.left_out.values_list("name", flat=True))


def _held_addresses(found: Found) -> list[str]:
    """Of several in a comment, one may be a sponsor's."""
    return found.directory_addresses + (found.comment_addresses if len(found.comment_addresses) == 1 else [])


def _source(person: Person, from_shell: str) -> Source:
    if person.address in person.found.directory_addresses:
        return Source.DIRECTORY
    if person.address and person.address == from_shell:
        return Source.COMMAND
    return Source.CLUSTER if person.address in _held_addresses(person.found) else Source.TYPED


def _as_arriving(person: Person, portal: Portal) -> None:
    found = person.found
    if found.other_uids and PersonAction.KEEP_UID not in person.given:
        words = _("This name has more than one uid: %s. Leave it out, or go by the first, which is the login node's.")
        person.errors.append(words % ", ".join(map(str, [found.uid, *found.other_uids])))
    if not person.address and (found.is_listed_twice or len(found.comment_addresses) > 1):
        person.warnings.append(_("The site holds several addresses or entries for it, so none is taken."))
    if person.address in portal.applicants:
        words = _("%s has a pending request for an account. Decide that first, or leave this login out.")
        person.errors.append(words % person.address)
    if user := portal.by_address.get(person.address) or portal.elsewhere.get((found.login, found.uid)):
        _as_linked(person, user, portal)
        if _source(person, "") == Source.CLUSTER and found.login.lower() != user.username.lower():
            words = _("Its comment has the address of %s. Users can often edit that, so check that it is theirs.")
            person.warnings.append(words % user)
        return
    person.username = free_username(found.login, portal.usernames.__contains__)
    portal.usernames.add(person.username)
    if person.username != found.login.lower():
        words = _("They get the username %s. If they are in the portal already, give them the address they have there.")
        person.warnings.append(words % person.username)


def _as_linked(person: Person, user: User, portal: Portal) -> None:
    _take_details(person, user, Fate.LINKED)
    if user.pk in portal.with_login:
        words = _("Its address is that of %s, who has a login on this cluster already. Change it, or leave this out.")
        person.errors.append(words % user)
    elif not user.is_active:
        words = _(
            "It belongs to %s, whose account is closed, so importing would lock it. Reopen that, or leave it out."
        )
        person.errors.append(words % user)
    elif user.ends_on:
        person.warnings.append(_("It is locked when the account of %s expires.") % user)


def _as_known(person: Person, login: Login, portal: Portal) -> None:
    """Once someone has signed in, their details are changed on their own page, where they are told of it."""
    user, name, address = portal.users[login.user_id], person.given.get("name"), person.address
    _take_details(person, user, Fate.KNOWN)
    if login.uid not in (None, person.found.uid):
        person.warnings.append(_("The portal knows this name with the uid %d, so it is left as it is.") % login.uid)
        person.given, person.found = {}, Found(login=login.name, uid=person.found.uid)
    elif login.name in portal.vacant:
        if name and name != user.name:
            person.name = person.edits["name"] = name
        is_wanting = person.address in ("", _dropped_address(person, login))
        if address != person.address and ("address" in person.given or is_wanting):
            _change_address(person, address, portal)
    elif person.given.get("address", person.address) != person.address:
        person.warnings.append(_("They have an address of their own, which only their page can change."))


def _change_address(person: Person, address: str, portal: Portal) -> None:
    if not (address in portal.by_address or address in portal.applicants):
        person.address = person.edits["email"] = address
    elif "address" in person.given:
        person.errors.append(_("%s is the address of someone else in the portal.") % address)


def _take_details(person: Person, user: User, fate: Fate) -> None:
    person.fate, person.user = fate, user
    person.username, person.name, person.address = user.username, user.name, user.email.lower()


def _changes_vouch(person: Person, login: Login | None) -> bool:
    if not (login and login.proof == Login.Proof.NONE and login.uid == person.found.uid and hasattr(login, "imported")):
        return False
    is_newly_held = person.source != Source.TYPED and not login.imported.vouches_for(person.address)
    return is_newly_held or bool(_dropped_address(person, login))


def _dropped_address(person: Person, login: Login) -> str:
    """One that the account's comment gave to an earlier import, and that the site no longer holds."""
    imported: ImportedLogin | None = getattr(login, "imported", None)
    if imported and imported.read_through and imported.address not in _held_addresses(person.found):
        return imported.address
    return ""


def _check_for_twins(people: list[Person]) -> None:
    present = [person for person in people if person.fate != Fate.LEFT_OUT]
    words = _("It has the same address as %s. Give each its own, remove the address, or leave one out.")
    _refuse_alike(present, lambda person: person.address or person.user, words, lambda one: "email" in one.edits)
    words = _("It has the same uid as %s, so both are one Unix account. Leave one out.")
    _refuse_alike(present, lambda person: person.found.uid, words, lambda _one: False)


def _refuse_alike(
    people: list[Person], value_of: Callable[[Person], Hashable], words: str, is_changing: Callable[[Person], bool]
) -> None:
    alike = defaultdict(list)
    for person in people:
        alike[value_of(person)].append(person)
    for value, group in alike.items():
        for person in group if value and len(group) > 1 else []:
            if (person.is_arriving or is_changing(person)) and not person.errors:
                others = [other.login for other in group[: SHOWN_NAMES + 1] if other is not person]
                person.errors.append(words % ", ".join(others))
