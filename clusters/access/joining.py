"""How the owner of an imported account becomes the person whom the import made for it.

Until then anyone may have chosen that person's address, and could set a password with it. That opens no Unix account,
because the login is unproven. But the owner's proof must never open it for such a stranger. So the owner enters from
outside only while the person is *vacant*: nobody has signed in as them. Entering replaces an address that the proof
does not cover, and ends its links. After anyone's first sign-in, every proof needs that sign-in too.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress

from django.db import transaction
from django.db.models import ProtectedError
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.approvals import admission
from accounts.audit.changes import audited
from accounts.auth import credentials
from accounts.models import AddressChange, AuditEvent, Membership, User
from accounts.roster.reading import ADDRESS, is_address, tidy_address
from accounts.signals import supervisor_corrected
from clusters.access import name_service
from clusters.connections import operator_shell
from clusters.models import Cluster, ImportedLogin, Login
from clusters.models.access import LoginQuerySet
from core.errors import Conflict


def lock_vacant(logins: LoginQuerySet) -> Login | None:
    """The first that is vacant. It stays so until the transaction ends, since setting a password takes this lock."""
    list(User.objects.select_for_update().filter(pk__in=logins.values("user")).order_by("pk"))
    return logins.vacant().select_related("user", "cluster", "imported").first()


def enter(login: Login, address: str, *, password: str | None = None, name: str = "") -> None:
    """The caller has locked the vacant login, and knows that `address` is the newcomer's."""
    person = _open_person(login)
    credentials.end_sessions(person)
    if address.lower() == person.email.lower():  # An invitation to another cluster may be waiting in that mailbox.
        AddressChange.objects.filter(user=person).delete()
    else:
        credentials.end_links(person)
    person.email, person.name, person.last_login = address, name or person.name, timezone.now()
    person.set_password(password)
    with audited(person, AuditEvent.Action.PROFILE_CHANGED, person, ["email", "name"]):
        person.save(update_fields=["email", "name", "password", "last_login"])
    if not login.imported.vouches_for(address):
        ImportedLogin.objects.filter(login=login).update(address="", read_through="")


def enter_by_directory(names: Collection[str], addresses: Sequence[str], uid: int | None = None) -> User | None:
    """The entry must name every login of theirs, or staff could give them one more, named after themselves."""
    strangers = Login.objects.exclude(name__in=names).values("user")
    login = lock_vacant(Login.objects.filter(name__in=names, user__is_active=True).exclude(user__in=strangers))
    if login is None or uid not in (None, login.uid):  # A local account may be a namesake's.
        return None
    enter(login, _address_to_keep(login, addresses))
    return login.user


def is_whole_person(login: Login, address: str) -> bool:
    """Whether its owner, who reads `address`, owns the person's other logins too. A comment may have joined them."""
    others = login.user.logins.exclude(name=login.name, uid=login.uid)
    return not others.exists() or (bool(address) and address.lower() == login.user.email.lower())


def merge_into(person: User, login: Login) -> None:
    """Someone who has a sign-in of their own has proven the vacant login. They take over all that came with it."""
    imported_person = _open_person(login)
    person.logins.filter(cluster=login.cluster).delete()  # Only a name that was found taken can be there.
    login.user = person
    login.save(update_fields=["user"])
    ImportedLogin.objects.filter(login=login).update(made_person=False)
    if not person.logins.filter(state=Login.State.TAKEN).exists():
        admission.stop_asking_for_login(person)
    # What was decided about the person outranks the import.
    imported_person.memberships.exclude(project__in=person.memberships.values("project")).update(user=person)
    person.coordinated_projects.add(*imported_person.coordinated_projects.all())
    imported_person.coordinated_projects.clear()
    imported_person.students.filter(pk=person.pk).update(supervisor=None)
    students = list(imported_person.students.values_list("pk", flat=True))
    imported_person.students.update(supervisor=person)
    for student in User.objects.filter(pk__in=students):
        supervisor_corrected.send(User, user=student, wrong=imported_person)
    person.refresh_from_db()
    person.is_supervisor |= imported_person.is_supervisor
    if not person.supervisor and imported_person.supervisor != person:
        person.supervisor = imported_person.supervisor
    with audited(person, AuditEvent.Action.PROFILE_CHANGED, person, ["is_supervisor", "supervisor"]):
        person.save(update_fields=["is_supervisor", "supervisor"])
    _retire(imported_person)


def addresses_in(user: name_service.UnixUser) -> list[str]:
    """Those in its comment (gecos). That of an account which the portal made holds what was typed in a browser."""
    found = () if "cluster-portal=" in user.comment else map(tidy_address, ADDRESS.findall(user.comment))
    return list(dict.fromkeys(filter(is_address, found)))


def not_vouched_for(cluster: Cluster, logins: Collection[Login]) -> list[Login]:
    """Staff can choose an operator or a host that answers as they like, and change back afterwards.

    So before an account goes under the CA, an address that was read by another way in is read again by this one.
    """
    linked = [login for login in logins if login.proof == Login.Proof.ADDRESS]
    rows = ImportedLogin.objects.filter(login__in=linked).exclude(read_through__in=["", cluster.way_in])
    if not (stale := {row.name: row for row in rows}):
        return []
    users = name_service.users(operator_shell(cluster), stale)
    held = [name for name, row in stale.items() if name in users and row.address in addresses_in(users[name])]
    rows.filter(name__in=held).update(read_through=cluster.way_in)
    return [login for login in linked if login.name in stale and login.name not in held]


def _open_person(login: Login) -> User:
    if not login.user.is_active:
        raise Conflict(_("This account is closed."))
    return login.user


def _address_to_keep(login: Login, addresses: Sequence[str]) -> str:
    """Not one from the comment alone. Its owner may have written a colleague's there, and would pass for them."""
    own, imported = login.user.email, login.imported
    listed = [address.lower() for address in addresses if is_address(address)]
    is_vouched_for = imported.vouches_for(own) and not imported.read_through
    if is_vouched_for or own.lower() in listed:
        return own
    return next((address for address in listed if not User.objects.filter(email__iexact=address).exists()), "")


def _retire(person: User) -> None:
    """One whom the audit log names cannot be deleted. One with a login elsewhere stays, or it would be locked."""
    with suppress(ProtectedError), transaction.atomic():
        person.memberships.all().delete()
        person.delete()
        return
    if not person.logins.exists():
        credentials.end_links(person)
        person.memberships.granted().update(state=Membership.State.WITHDRAWN)
        User.objects.filter(pk=person.pk).update(is_active=False, is_supervisor=False, supervisor=None, email="")
