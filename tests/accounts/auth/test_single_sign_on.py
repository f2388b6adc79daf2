import os
import subprocess
import sys

import pytest
import requests
from django.test import Client

from accounts.approvals import lifecycle
from accounts.models import AuditEvent, ExternalIdentity, User
from accounts.views import sign_on
from tests.conftest import PASSWORD
from tests.fixtures.ports import free_port
from tests.support import ROOT, eventually, link_in, listens, mail_to, subjects_to

SIGN_ON = "/profile/sign-on/"
STUDENT = {"sub": "1001", "email": "Student@example.org"}


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    port, environment = (
        free_port(),
        {name: value for name, value in os.environ.items() if not name.startswith("DJANGO")},
    )
    argv = [sys.executable, "-P", ROOT / "tests/openid_provider.py", tmp_path_factory.mktemp("oidc"), str(port)]
    with subprocess.Popen([*argv, "http://127.0.0.1:8000/sign-in/oidc/return/"], env=environment) as provider:
        try:
            eventually(lambda: listens(port), 60)
            yield f"http://127.0.0.1:{port}"
        finally:
            provider.terminate()


@pytest.fixture
def way_back(issuer, settings, people):
    settings.PORTAL_OIDC_ISSUER, settings.PORTAL_OIDC_CLIENT_ID = issuer, "portal"
    settings.PORTAL_OIDC_CLIENT_SECRET = "sample-secret"

    def way_back(client, claims):
        with requests.Session() as browser:
            browser.get(f"{issuer}/as/", params=claims)
            answer = browser.get(client.get("/sign-in/oidc/?next=/jobs/").url, allow_redirects=False)
        return answer.headers["Location"].removeprefix("http://127.0.0.1:8000")

    return way_back


@pytest.fixture
def arrive(way_back):
    def arrive(**claims):
        client = Client()
        return client.get(way_back(client, claims), follow=True)

    return arrive


def who(response):
    return response.wsgi_request.user.username


@pytest.fixture
def link(way_back, as_user):
    """As an owner does, from their profile."""

    def link(person, claims):
        browser = as_user(person)
        assert "Is this you?" in browser.get(way_back(browser, claims), follow=True).text
        return browser.post(SIGN_ON, {"step": "link", "subject": claims["sub"]}, follow=True)

    return link


@pytest.mark.parametrize("name", ["student", "admin"])
def test_an_identity_with_someones_address_is_not_signed_in_as_them(arrive, name):
    page = arrive(sub="666", email=f"{name}@example.org")
    assert (who(page), ExternalIdentity.objects.count()) == ("", 0)
    assert "sign in once with this portal" in page.text
    assert page.client.post(SIGN_ON, {"step": "link", "subject": "666"}).url.startswith("/sign-in/")


def test_the_owner_confirms_once_and_is_told_and_then_the_providers_own_name_counts(arrive, people):
    first = arrive(**STUDENT)
    credentials = {"username": "student", "password": PASSWORD, "next": first.context["next"]}
    offer = first.client.post("/sign-in/", credentials, follow=True)
    assert ("Student@example.org" in offer.text, ExternalIdentity.objects.count()) == (True, 0)
    first.client.post(SIGN_ON, {"step": "link", "subject": "1001"})
    assert subjects_to(people.student) == ["Single sign-on was linked to your account"]
    assert AuditEvent.objects.get(action="identity.linked").actor == people.student

    page = arrive(**STUDENT)
    assert (who(page), page.request["PATH_INFO"]) == ("student", "/jobs/")
    assert who(arrive(**STUDENT | {"email": "admin@example.org"})) == "student"
    assert "linked to someone else" in arrive(**STUDENT | {"sub": "1002"}).text


def test_someone_with_no_password_confirms_through_a_password_link(arrive, people):
    browser = arrive(**STUDENT).client
    browser.post("/password/", {"email": people.student.email})
    form = browser.get(link_in(mail_to(people.student.email)[0])).url
    browser.post(form, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    browser.post(SIGN_ON, {"step": "link", "subject": "1001"})
    assert who(arrive(**STUDENT)) == "student"


def test_an_owner_links_an_identity_that_has_another_address(link, arrive, people):
    claims = {"sub": "5", "email": "other@example.org"}
    assert "other@example.org" in link(people.student, claims).text
    assert who(arrive(**claims)) == "student"
    assert "linked to another already" in link(people.student, {"sub": "6", "email": "x@example.org"}).text


@pytest.mark.parametrize("flaw", ["declined", "late", "other subject", "no second factor"])
def test_an_offer_links_nothing_unless_it_is_taken_as_shown(arrive, people, monkeypatch, flaw):
    if flaw == "late":
        monkeypatch.setattr(sign_on, "OFFER_SECONDS", -1)
    if flaw == "no second factor":
        User.objects.filter(username="student").update(encrypted_totp_key="set")
    browser = arrive(**STUDENT).client
    browser.post("/sign-in/", {"username": "student", "password": PASSWORD})
    if flaw == "declined":
        browser.post(SIGN_ON, {"step": "decline"})
    browser.post(SIGN_ON, {"step": "link", "subject": "7" if flaw == "other subject" else "1001"})
    assert not ExternalIdentity.objects.exists()


@pytest.mark.parametrize("by", ["owner", "staff"])
def test_unlinking_ends_the_sessions_that_the_identity_opened(link, arrive, people, as_user, by):
    owner, other = link(people.student, STUDENT).client, arrive(**STUDENT).client
    identity = ExternalIdentity.objects.get()
    if by == "owner":
        assert who(owner.post(f"{SIGN_ON}{identity.pk}/unlink/", follow=True)) == "student"
    else:
        as_user(people.admin).post(people.student.get_absolute_url(), {"step": "unlink", "identity": identity.pk})
    assert (other.get("/profile/").status_code, who(arrive(**STUDENT))) == (302, "")
    assert subjects_to(people.student)[-1] == "Single sign-on was unlinked from your account"


def test_a_closed_account_is_not_linked_and_a_link_does_not_open_it(arrive, issuer, people):
    people.teammate.identities.create(issuer=issuer, subject="2")
    for person, subject in {people.student: "1", people.teammate: "2"}.items():
        lifecycle.suspend(person, people.admin, "Left")
        page = arrive(sub=subject, email=person.email)
        assert (who(page), "account is closed" in page.text) == ("", True)
        lifecycle.reinstate(person, people.admin)
    assert [who(arrive(sub=subject, email="student@example.org")) for subject in "12"] == ["", "teammate"]


def test_it_never_stands_in_for_approval(arrive, people):
    page = arrive(sub="7", email="new@example.org", name="Sample new")
    assert (who(page), page.request["PATH_INFO"], 'value="Sample new"' in page.text) == ("", "/apply/", True)
    assert not User.objects.filter(email="new@example.org").exists()
    assert "has not verified" in arrive(**STUDENT, unverified=1).text
    lifecycle.suspend(people.student, people.admin, "Left")
    assert "account is closed" in arrive(**STUDENT).text


def test_a_way_back_works_once_and_only_in_the_browser_that_set_out(way_back, link, people):
    link(people.student, STUDENT)
    client = Client()
    path = way_back(client, STUDENT)
    assert "did not work" in Client().get(path, follow=True).text
    assert who(client.get(path, follow=True)) == "student"
    client.post("/sign-out/")
    assert who(client.get(path, follow=True)) == ""


def test_the_second_factor_is_asked_for_after_it_too(arrive, link, people, settings):
    link(people.admin, {"sub": "9", "email": "admin@example.org"})
    settings.PORTAL_REQUIRE_TOTP = True
    assert arrive(sub="9", email="admin@example.org").request["PATH_INFO"] == "/profile/second-factor/"


def test_a_provider_that_is_down_is_explained(settings, closed_port, client, db):
    settings.PORTAL_OIDC_ISSUER = f"http://127.0.0.1:{closed_port}"
    assert "did not work" in client.get("/sign-in/oidc/", follow=True).text
