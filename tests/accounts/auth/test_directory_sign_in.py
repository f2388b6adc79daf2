"""Signing in with a password that a real slapd checks."""

import pytest
from django.test import Client

from accounts.approvals import lifecycle
from accounts.models import ExternalIdentity, User
from clusters.models import Cluster, Login
from tests.conftest import PASSWORD
from tests.directory import PEOPLE, running_directory
from tests.support import subjects_to

pytestmark = pytest.mark.slow

# By uid, the address in each entry.
ENTRIES = {
    "student": "student@example.org",
    "s123": "teammate@example.org",
    "teammate": "namesake@example.org",
    "intruder": "admin@example.org",
}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    with running_directory(tmp_path_factory.mktemp("slapd")) as directory:
        for uid, mail in ENTRIES.items():
            entry = {"uid": uid, "cn": "S", "sn": uid.replace("s123", "teammate"), "mail": mail}
            directory.add(f"uid={uid},{PEOPLE}", objectClass="inetOrgPerson", userPassword="campus", **entry)
        yield directory


@pytest.fixture(autouse=True)
def _site(settings, directory, login):
    settings.PORTAL_LDAP_URL, settings.PORTAL_LDAP_BASE = directory.uri, PEOPLE


def sign_in(name, password="campus"):
    return Client().post("/sign-in/", {"username": name, "password": password}, follow=True)


def who(response):
    return response.wsgi_request.user.username


def link(browser, name, password="campus"):
    return browser.post("/profile/sign-on/", {"step": "directory", "name": name, "password": password}, follow=True)


def test_an_entry_that_names_the_login_joins_its_account_and_the_owner_is_told(people):
    assert [who(sign_in(name)) for name in ("student", "student@example.org")] == ["student"] * 2
    assert subjects_to(people.student) == ["Single sign-on was linked to your account"]


@pytest.mark.parametrize(
    ("name", "password"), [("student", "wrong"), ("student", ""), ("stu*", "campus"), ("x)(uid=student", "campus")]
)
def test_only_the_right_name_and_password_do(name, password):
    assert who(sign_in(name, password)) == ""


@pytest.mark.parametrize("name", ["s123", "intruder", "teammate"], ids=["other login", "no login", "other address"])
def test_an_address_or_a_login_alone_opens_nothing(name):
    page = sign_in(name)
    assert (who(page), ExternalIdentity.objects.count()) == ("", 0)
    assert "not linked to an open account" in page.text


def test_staff_cannot_name_a_person_after_an_entry(people):
    second = Cluster.objects.create(slug="second", name="Second", host="127.0.0.1", operator="portal")
    Login.objects.create(cluster=second, user=people.teammate, name="s123", origin="linked", state="ready")
    User.objects.filter(pk=people.teammate.pk).update(username="s123")
    assert who(sign_in("s123")) == ""


def test_a_shared_cluster_names_nobody():
    Cluster.objects.update(identity="shared")
    assert who(sign_in("student")) == ""


def test_a_site_says_which_attribute_is_the_login(settings):
    settings.PORTAL_LDAP_LOGIN_ATTRIBUTE = "SN"
    assert who(sign_in("s123")) == "teammate"


def test_the_owner_links_any_other_entry_from_inside_their_account(people, as_user):
    browser = as_user(people.teammate)
    assert "do not match" in link(browser, "s123", "wrong").text
    assert f"uid=s123,{PEOPLE}" in link(browser, "s123").text
    assert who(sign_in("s123")) == "teammate"
    assert "linked to another already" in link(as_user(people.admin), "s123").text


def test_that_form_is_no_way_round_the_limit_on_guesses(people, as_user):
    browser = as_user(people.admin)
    assert [link(browser, "student", "wrong").status_code for _guess in range(11)] == [200] * 10 + [429]


def test_a_closed_account_is_neither_linked_nor_opened(people):
    lifecycle.suspend(people.student, people.admin, "Left")
    assert (who(sign_in("student")), ExternalIdentity.objects.count()) == ("", 0)
    lifecycle.reinstate(people.student, people.admin)
    assert who(sign_in("student")) == "student"
    lifecycle.suspend(people.student, people.admin, "Left")
    assert who(sign_in("student")) == ""


def test_the_portals_own_passwords_work_while_the_directory_is_down(settings, closed_port, people, as_user):
    settings.PORTAL_LDAP_URL = f"ldap://127.0.0.1:{closed_port}"
    assert "checks passwords is not answering" in sign_in("student").text
    assert "checks passwords is not answering" in link(as_user(people.admin), "student").text
    assert who(sign_in("admin", PASSWORD)) == "admin"
