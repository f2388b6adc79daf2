import base64
import hmac
import time

import pytest
from django.core.management import call_command
from django.test import Client

from accounts.auth import passwords
from accounts.models import User
from tests.conftest import PASSWORD
from tests.support import link_in, mail_to

SETUP = "/profile/second-factor/"


def code_for(key, steps_ahead=0):
    """By RFC 6238 itself, as a phone would."""
    digest = hmac.digest(base64.b32decode(key), (int(time.time()) // 30 + steps_ahead).to_bytes(8), "sha1")
    return f"{(int.from_bytes(digest[digest[-1] & 15 :][:4]) & 0x7FFFFFFF) % 10**6:06}"


def signed_in():
    client = Client()
    client.post("/sign-in/", {"username": "admin", "password": PASSWORD})
    return client


def is_inside(client):
    answers = {client.get(path).status_code == 200 for path in ("/audit/", "/console/", "/api/v1/jobs/", SETUP)}
    assert len(answers) == 1
    return answers.pop()


@pytest.fixture
def enrolled(people):
    client = signed_in()
    key = client.get(SETUP).context["key"]
    recovery = client.post(SETUP, {"code": (used := code_for(key))}).context["recovery_codes"]
    assert is_inside(client)
    return key, used, recovery


def test_each_code_and_each_recovery_code_opens_the_portal_once(enrolled):
    key, used, recovery = enrolled
    fresh = code_for(key, 1)
    for code, opens in [
        (used, False),
        ("", False),
        (fresh, True),
        (fresh, False),
        (recovery[0], True),
        (recovery[0], False),
    ]:
        client = signed_in()
        assert not is_inside(client)
        client.post("/sign-in/code/", {"code": code})
        assert is_inside(client) == opens
    stored = str(User.objects.filter(username="admin").values().get())
    assert not any(secret in stored for secret in (key, *recovery))


def test_a_password_link_is_no_way_round(enrolled, people, client):
    passwords.send_password_link(people.admin.email)
    form = client.get(link_in(mail_to(people.admin.email)[-1])).url
    client.post(form, dict.fromkeys(["new_password1", "new_password2"], "another long one"))
    assert ("_auth_user_id" in client.session, is_inside(client)) == (True, False)


def test_guessing_is_cut_short(enrolled):
    for _guess in range(10):
        signed_in().post("/sign-in/code/", {"code": "x"})
    assert signed_in().post("/sign-in/code/", {"code": enrolled[2][0]}).status_code == 429


def test_a_lost_phone_is_got_over_at_the_command_line(enrolled):
    call_command("reset_second_factor", "admin")
    assert is_inside(signed_in())


def test_a_site_can_require_it_of_approvers_and_of_their_tokens(settings, people, astro, as_user, api):
    settings.PORTAL_REQUIRE_TOTP = True
    for person in (people.admin, people.professor, people.coordinator):
        assert as_user(person).get("/requests/").url.startswith(SETUP)
        assert api(person).get("/api/v1/jobs/").status_code == 401
    assert as_user(people.student).get("/jobs/").status_code == 200
