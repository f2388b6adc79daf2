"""An LDAP directory: it checks a password by binding as the person's entry, and tells an import whose a login is."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import ldap
from django.conf import settings
from ldap.filter import escape_filter_chars

from accounts.auth.single_sign_on import Visitor, link_by_directory, link_to_imported, person_for
from accounts.models import User
from accounts.models.identity import DIRECTORY
from accounts.signals import directory_named
from core.errors import NotLinked, ProviderFailed

TIMEOUT_SECONDS = 5
UNIQUE_IDS = ("entryUUID", "objectGUID")
# Well under the 500 entries after which OpenLDAP cuts an answer short.
LOGINS_A_SEARCH = 100


@dataclass(frozen=True)
class Entry:
    visitor: Visitor
    logins: list[str]
    addresses: list[str]
    uid: int | None


@dataclass(frozen=True)
class Holder:
    """What an entry says of the owner of a login."""

    name: str
    addresses: list[str]
    uid: int | None


def authenticate(name: str, password: str) -> User | None:
    """Raises ProviderFailed, and NotLinked if the password is right but opens no account here."""
    entry = find_entry(name, password)
    if entry is None:
        return None
    person = (
        person_for(entry.visitor)
        or link_to_imported(entry.visitor, entry.logins, entry.addresses, entry.uid)
        or link_by_directory(entry.visitor, entry.logins, entry.addresses)
    )
    if person is None:
        raise NotLinked
    directory_named.send(User, user=person, logins=entry.logins, uid=entry.uid)
    return person


def find_entry(name: str, password: str) -> Entry | None:
    """Raises ProviderFailed."""
    if not password:  # To LDAP that is an anonymous bind, which succeeds.
        return None
    query = settings.PORTAL_LDAP_FILTER.replace("{name}", escape_filter_chars(name))
    wanted = ["mail", "uidNumber", settings.PORTAL_LDAP_LOGIN_ATTRIBUTE, *UNIQUE_IDS]
    with _connected() as connection:
        entries = _search(connection, query, wanted)
        if len(entries) != 1:
            return None
        [(dn, values)] = entries
        try:
            connection.simple_bind_s(dn, password)
        except ldap.INVALID_CREDENTIALS:
            return None
    subject = next((values[name][0].hex() for name in UNIQUE_IDS if name in values), dn)
    logins = _texts(values, settings.PORTAL_LDAP_LOGIN_ATTRIBUTE)
    return Entry(Visitor(DIRECTORY, subject, label=dn), logins, _texts(values, "mail"), _uid_in(values))


def holders_of(logins: Sequence[str]) -> dict[str, list[Holder]]:
    """By login. It asks for these alone, since a directory may hold a whole university. Raises ProviderFailed."""
    attribute, found = settings.PORTAL_LDAP_LOGIN_ATTRIBUTE, defaultdict(list)
    wanted = [attribute, "displayName", "cn", "mail", "uidNumber"]
    with _connected() as connection:
        for start in range(0, len(logins), LOGINS_A_SEARCH):
            some = logins[start : start + LOGINS_A_SEARCH]
            query = "".join(f"({attribute}={escape_filter_chars(login)})" for login in some)
            for _dn, values in _search(connection, f"(|{query})", wanted):
                for login in set(some).intersection(_texts(values, attribute)):
                    found[login].append(_holder_in(values))
    return dict(found)


def _holder_in(values: dict[str, list[bytes]]) -> Holder:
    name = next(iter(_texts(values, "displayName") + _texts(values, "cn")), "")
    return Holder(name, _texts(values, "mail"), _uid_in(values))


def _uid_in(values: dict[str, list[bytes]]) -> int | None:
    return next((int(text) for text in _texts(values, "uidNumber") if text.isdecimal()), None)


@contextmanager
def _connected() -> Iterator[Any]:
    connection = ldap.initialize(settings.PORTAL_LDAP_URL)
    try:
        for option in (ldap.OPT_NETWORK_TIMEOUT, ldap.OPT_TIMEOUT):
            connection.set_option(option, TIMEOUT_SECONDS)
        connection.set_option(ldap.OPT_REFERRALS, 0)
        address = urlsplit(settings.PORTAL_LDAP_URL)
        if address.scheme == "ldap" and address.hostname not in ("127.0.0.1", "::1", "localhost"):
            connection.start_tls_s()
        connection.simple_bind_s(settings.PORTAL_LDAP_BIND_DN, settings.PORTAL_LDAP_PASSWORD)
        yield connection
    except ldap.LDAPError as error:
        raise ProviderFailed(str(error)) from error
    finally:
        connection.unbind_s()


def _search(connection: Any, query: str, wanted: list[str]) -> list[tuple[str, dict[str, list[bytes]]]]:
    found = connection.search_s(settings.PORTAL_LDAP_BASE, ldap.SCOPE_SUBTREE, query, wanted)
    return [(dn, values) for dn, values in found if dn]


def _texts(values: dict[str, list[bytes]], attribute: str) -> list[str]:
    """The server spells an attribute's name in its own way."""
    found = next((texts for name, texts in values.items() if name.lower() == attribute.lower()), [])
    return [text.decode(errors="replace") for text in found]
