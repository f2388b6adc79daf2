import os
import subprocess
import sys

import pytest
import requests
from django.test import Client

from accounts import ends
from accounts.models import User
from benchmarks.ports import free_port
from tests.conftest import PASSWORD
from tests.directory import PEOPLE, running_directory
from tests.support import ROOT, eventually, listens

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


def test_the_provider_identifies_by_address_once_and_then_by_its_own_name(arrive):
    page = arrive(**STUDENT)
    assert (who(page), page.request["PATH_INFO"]) == ("student", "/jobs/")
    assert who(arrive(**STUDENT | {"email": "admin@example.org"})) == "student"
    assert "linked to someone else" in arrive(**STUDENT | {"sub": "1002"}).text


def test_it_never_stands_in_for_approval(arrive, people):
    page = arrive(sub="7", email="new@example.org", name="Sample new")
    assert (who(page), page.request["PATH_INFO"], 'value="Sample new"' in page.text) == ("", "/apply/", True)
    assert not User.objects.filter(email="new@example.org").exists()
    assert "did not vouch" in arrive(**STUDENT, unverified=1).text
    ends.suspend(people.student, people.admin, "Left")
    assert "account is closed" in arrive(**STUDENT).text


def test_a_way_back_works_once_and_only_in_the_browser_that_set_out(way_back):
    client = Client()
    path = way_back(client, STUDENT)
    assert "did not work" in Client().get(path, follow=True).text
    assert who(client.get(path, follow=True)) == "student"
    client.post("/sign-out/")
    assert who(client.get(path, follow=True)) == ""


def test_the_second_factor_is_asked_for_after_it_too(arrive, settings):
    settings.PORTAL_REQUIRE_TOTP = True
    assert arrive(sub="9", email="admin@example.org").request["PATH_INFO"] == "/profile/second-factor/"


def test_a_provider_that_is_down_is_explained(settings, closed_port, client, db):
    settings.PORTAL_OIDC_ISSUER = f"http://127.0.0.1:{closed_port}"
    assert "did not work" in client.get("/sign-in/oidc/", follow=True).text


def test_a_directory_checks_passwords_and_admits_nobody_new(settings, people, tmp_path):
    def sign_in(name, password):
        return Client().post("/sign-in/", {"username": name, "password": password}, follow=True)

    with running_directory(tmp_path) as directory:
        settings.PORTAL_LDAP_URL, settings.PORTAL_LDAP_BASE = directory.uri, PEOPLE
        for uid, mail in {"s123": "student@example.org", "teammate": "stranger@example.org"}.items():
            directory.add(
                f"uid={uid},{PEOPLE}",
                objectClass="inetOrgPerson",
                uid=uid,
                cn="S",
                sn="S",
                mail=mail,
                userPassword="campus",
            )
        assert [who(sign_in(name, "campus")) for name in ("s123", "student@example.org")] == ["student"] * 2
        for name, password in [
            ("s123", "wrong"),
            ("s123", ""),
            ("s1*", "campus"),
            ("x)(uid=s123", "campus"),
            ("teammate", "campus"),
        ]:
            assert who(sign_in(name, password)) == ""
        ends.suspend(people.student, people.admin, "Left")
        assert who(sign_in("s123", "campus")) == ""
    assert "checks passwords is not answering" in sign_in("s123", "campus").text
    assert who(sign_in("admin", PASSWORD)) == "admin"
