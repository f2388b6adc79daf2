"""A password checked by an LDAP directory: find the person's entry, then bind as it."""

from urllib.parse import urlsplit

import ldap
from django.conf import settings
from ldap.filter import escape_filter_chars

from accounts.errors import ProviderFailed
from accounts.models import User
from accounts.single_sign_on import person_for

TIMEOUT_SECONDS = 5
ISSUER = "ldap"
UNIQUE_IDS = ("entryUUID", "objectGUID")


def authenticate(name: str, password: str) -> User | None:
    if not password:  # To LDAP that is an anonymous bind, which succeeds.
        return None
    query = settings.PORTAL_LDAP_FILTER.replace("{name}", escape_filter_chars(name))
    connection = ldap.initialize(settings.PORTAL_LDAP_URL)
    try:
        for option in (ldap.OPT_NETWORK_TIMEOUT, ldap.OPT_TIMEOUT):
            connection.set_option(option, TIMEOUT_SECONDS)
        connection.set_option(ldap.OPT_REFERRALS, 0)
        address = urlsplit(settings.PORTAL_LDAP_URL)
        if address.scheme == "ldap" and address.hostname not in ("127.0.0.1", "::1", "localhost"):
            connection.start_tls_s()
        connection.simple_bind_s(settings.PORTAL_LDAP_BIND_DN, settings.PORTAL_LDAP_PASSWORD)
        found = connection.search_s(settings.PORTAL_LDAP_BASE, ldap.SCOPE_SUBTREE, query, ["mail", *UNIQUE_IDS])
        entries = [(dn, values) for dn, values in found if dn]
        if len(entries) != 1:
            return None
        [(dn, values)] = entries
        try:
            connection.simple_bind_s(dn, password)
        except ldap.INVALID_CREDENTIALS:
            return None
    except ldap.LDAPError as error:
        raise ProviderFailed(str(error)) from error
    finally:
        connection.unbind_s()
    subject = next((values[name][0].hex() for name in UNIQUE_IDS if name in values), dn)
    return person_for(ISSUER, subject, [address.decode() for address in values.get("mail", [])])
