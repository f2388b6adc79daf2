"""With a real slapd as the site's directory."""

import pytest
from django.test import Client

from accounts.auth import passwords
from adoption.importing import survey as surveys
from clusters.models import Login
from tests.adoption.importing.sample import found, in_a_browser, is_signed_in, person, plan, survey
from tests.directory import PEOPLE, running_directory

ENTRIES = {
    "ana": {"mail": "Ana.Directory@example.org", "displayName": "Ana of the Directory"},
    "cleo": {},
    "bea": {"mail": "bea.directory@example.org"},
    "dan": {
        "mail": "namesake@example.org",
        "uidNumber": 7000,
        "gidNumber": 7000,
        "homeDirectory": "/",
        "objectClass": "posixAccount",
    },
}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    with running_directory(tmp_path_factory.mktemp("slapd")) as directory:
        for name, entry in ENTRIES.items():
            entry = {"objectclass": "inetOrgPerson", "uid": name, "cn": name, "sn": name, **entry}
            directory.add(f"uid={name},{PEOPLE}", userPassword="sample", **entry)
        yield directory


@pytest.fixture(autouse=True)
def _configured(directory, settings):
    settings.PORTAL_LDAP_URL, settings.PORTAL_LDAP_BASE = directory.uri, PEOPLE


def sign_in(name):
    visitor = Client()
    visitor.post("/sign-in/", {"username": name, "password": "sample"})
    return visitor


def test_the_directory_gives_names_and_addresses_and_shows_a_second_uid(cluster, people):
    read = survey(cluster, found("dan", 2004), *(found(f"p{number}", 3000 + number) for number in range(100)))
    read.people.reverse()
    surveys._add_directory(read.people)
    proposed = plan(cluster, read)
    ana = next(one for one in proposed.people if one.login == "ana")
    assert (ana.name, ana.address, ana.source) == ("Ana of the Directory", "ana.directory@example.org", "directory")
    assert [error[:49] for error in proposed.errors] == ["dan: This name has more than one uid: 2004, 7000."]


def test_an_entry_with_another_uid_is_no_way_in(cluster, people):
    in_a_browser(cluster, survey(cluster, found("dan", 2004, comment_addresses=[])))
    assert (is_signed_in(sign_in("dan")), Login.objects.get(name="dan").proof) == (False, "")


def test_an_entry_with_another_uid_proves_nothing_even_with_its_address_typed_in(cluster, people):
    in_a_browser(cluster, survey(cluster, found("dan", 2004)), table="login,email\ndan,namesake@example.org")
    sign_in("dan")
    assert Login.objects.get(name="dan").proof == ""


def test_one_sign_in_joins_and_proves_and_drops_an_address_that_was_typed_or_in_a_comment(cluster, people):
    in_a_browser(cluster, table="login,email\ncleo,typed@example.org\nbea,other@example.org")
    link = passwords.password_path(person("cleo"))
    assert all(is_signed_in(sign_in(name)) for name in ("ana", "bea", "cleo", "cleo"))
    joined = Login.objects.filter(proof="directory").values_list("name", "user__email")
    assert dict(joined) == {"ana": "ana.directory@example.org", "bea": "bea.directory@example.org", "cleo": ""}
    assert Client().get(link).status_code == 404
