"""Hostile text on its way to a real slapd: a name at sign-in, and a full name in a new entry."""

import ldap
import pytest
from hypothesis import example, given

from accounts.auth import single_sign_on
from accounts.auth.single_sign_on.directory import find_entry
from accounts.models import Attempt, User
from clusters.helper.directory import DirectoryAccounts
from tests.directory import GROUPS, MANAGER, PASSWORD, PEOPLE, running_directory
from tests.hostile import MARKUP, SHELL, TEXT, examples, markup_in

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    with running_directory(tmp_path_factory.mktemp("slapd")) as directory:
        entry = {"uid": "s123", "cn": "S", "sn": "S", "mail": "student@example.org", "userPassword": "campus"}
        directory.add(f"uid=s123,{PEOPLE}", objectClass="inetOrgPerson", **entry)
        yield directory


@examples(3, 150)
@given(text=TEXT)
@example(text="*")
@example(text=")(uid=s123")
def test_no_name_or_password_but_the_right_ones_signs_in(directory, people, client, settings, text):
    def sign_in(name, password):
        Attempt.objects.all().delete()
        client.logout()
        return client.post("/sign-in/", {"username": name, "password": password})

    settings.PORTAL_LDAP_URL, settings.PORTAL_LDAP_BASE = directory.uri, PEOPLE
    single_sign_on.link(User.objects.get(username="student"), find_entry("s123", "campus").visitor)
    assert sign_in("s123", "campus").status_code == 302
    for name, password in [(f"s{text}23", "campus"), ("s123", text)][text == "1" :]:
        page = sign_in(name, password)
        assert page.context["form"].errors
        assert "checks passwords is not answering" not in page.text


@examples(3, 150)
@given(text=TEXT)
@example(text="*")
@example(text=MARKUP)
def test_no_name_or_password_but_the_right_ones_links_an_entry(directory, people, as_user, settings, text):
    settings.PORTAL_LDAP_URL, settings.PORTAL_LDAP_BASE = directory.uri, PEOPLE
    for name, password in [(f"s{text}23", "campus"), ("s123", text)][text == "1" :]:
        Attempt.objects.all().delete()
        page = as_user(people.admin).post(
            "/profile/sign-on/", {"step": "directory", "name": name, "password": password}
        )
        assert page.context["form"].errors
        assert "checks passwords is not answering" not in page.text
        assert not markup_in(page.text)


@examples(3, 150)
@given(text=TEXT)
@example(text=MARKUP)
@example(text=f"{SHELL}\nuidNumber: 0")
def test_a_full_name_is_one_value_of_its_own_entry(directory, tmp_path, text):
    (tmp_path / "secret").write_text(PASSWORD)
    (tmp_path / "secret").chmod(0o600)
    login = {"uri": directory.uri, "bind_dn": MANAGER, "password_file": str(tmp_path / "secret")}
    places = {"people": PEOPLE, "groups": GROUPS}
    accounts = DirectoryAccounts({"ldap": login | places, "uid_min": 56000, "uid_max": 57000})

    accounts.add("newcomer", "tag", text)
    [(_dn, entry)] = ldap.initialize(directory.uri).search_s(PEOPLE, ldap.SCOPE_ONELEVEL, "(!(uid=s123))")
    accounts.undo_add("newcomer")

    assert (entry["description"], int(*entry["uidNumber"]) >= 56000) == ([b"tag"], True)
    assert entry["cn"] == [("".join(filter(str.isprintable, text)).strip()[:150] or "newcomer").encode()]
