"""What a stolen laptop holds, and what ends it."""

from copy import copy

import pytest
from django.contrib.auth import base_user
from django.contrib.auth.tokens import default_token_generator
from django.core.exceptions import PermissionDenied
from django.test import Client

from accounts.approvals import admission, lifecycle
from accounts.auth import addresses, credentials, own_keys, passwords, single_sign_on, tokens
from accounts.models import AuditEvent, User
from accounts.models.renewal import renewal_path
from clusters.ssh.keys import generate_private_key, public_key_of
from tests.conftest import PASSWORD
from tests.support import in_days, link_in, mail_to, subjects_to

LINKS = {"password link", "renewal link", "status link", "address link"}
ALL = LINKS | {"session", "token", "key", "password", "identity"}


class Laptop:
    def __init__(self, person, admin):
        self.person, self.browser = person, Client()
        self.browser.force_login(person)
        self.token = tokens.create_token(person, "laptop")
        self.key = own_keys.add_key(person, public_key_of(generate_private_key()))
        self.links = {
            "password link": passwords.password_path(person),
            "renewal link": renewal_path(person),
            "status link": User.objects.get(pk=person.pk).account_request.applicant_path,
            "address link": addresses.propose(person, admin, "new@example.org").confirmation_path,
        }

    def what_works(self):
        person = User.objects.get(pk=self.person.pk)
        found = {name: Client().get(link).status_code != 404 for name, link in self.links.items()}
        found |= {
            "session": self.browser.get("/profile/").status_code == 200,
            "token": Client().get("/api/v1/jobs/", headers={"Authorization": f"Bearer {self.token}"}).status_code
            == 200,
            "key": person.ssh_keys.filter(pk=self.key.pk).exists(),
            "password": person.check_password(PASSWORD),
            "identity": person.identities.exists(),
        }
        return {name for name, works in found.items() if works}


@pytest.fixture
def person(application, people):
    person = admission.approve(application, people.professor)
    person.set_password(PASSWORD)
    person.save()
    person.identities.create(issuer="ldap", subject="1")
    return person


@pytest.fixture
def laptop(person, people):
    laptop = Laptop(person, people.admin)
    assert laptop.what_works() == ALL
    return laptop


def revoke(browser, person, *kinds):
    fields = {"step": "revoke", "revoke-kinds": kinds, "revoke-reason": "A stolen laptop"}
    return browser.post(person.get_absolute_url(), fields)


def test_a_suspension_ends_sessions_tokens_and_links_for_good(laptop, person, people):
    lifecycle.suspend(person, people.admin, "A stolen laptop")
    assert not laptop.what_works() & LINKS
    lifecycle.reinstate(person, people.admin)
    assert laptop.what_works() == {"key", "password", "identity"}
    assert Laptop(person, people.admin).what_works() == ALL


def test_so_does_lifting_a_suspension_that_the_release_made(laptop, person, people):
    User.objects.filter(pk=person.pk).update(is_suspended=True, is_active=False)
    lifecycle.reinstate(person, people.admin)
    assert laptop.what_works() == {"key", "password", "identity"}


def test_expiry_ends_only_what_signs_a_browser_in(laptop, person, people):
    User.objects.filter(pk=person.pk).update(ends_on=in_days(-1))
    lifecycle.expire()
    lifecycle.set_end(person, people.admin, in_days(9))
    assert laptop.what_works() == ALL - {"session", "password link"}


def test_the_link_in_an_approval_does_not_set_a_first_password_after_a_suspension(application, people, client):
    person = admission.approve(application, people.professor)
    link = link_in(mail_to(person.email)[-1])
    lifecycle.suspend(person, people.admin, "A stolen mailbox")
    lifecycle.reinstate(person, people.admin)
    assert (
        client.post(link, {"step": "password", "new_password1": PASSWORD, "new_password2": PASSWORD}).status_code == 404
    )


def test_a_revocation_after_a_restore_does_not_revive_links_from_after_the_backup(person, people, client):
    backup = copy(person)
    credentials.revoke(person, people.admin)
    link = renewal_path(person)
    backup.save()
    credentials.revoke(backup, people.admin)
    assert client.get(link).status_code == 404


def test_until_something_is_revoked_the_signatures_are_djangos_own(person):
    """Which is why an upgrade signs nobody out."""
    assert person.get_session_auth_hash() == base_user.AbstractBaseUser._get_session_auth_hash(person)
    assert passwords.password_links.check_token(person, default_token_generator.make_token(person))


@pytest.mark.parametrize(
    ("kind", "ended"),
    [
        ("sessions", {"session", *LINKS}),
        ("tokens", {"token"}),
        ("keys", {"key"}),
        ("password", {"password", "session", "password link"}),
        ("identities", {"identity", "session", "password link"}),
    ],
)
def test_staff_revoke_one_kind_and_the_account_stays_open(laptop, person, people, as_user, kind, ended):
    assert revoke(as_user(people.admin), person, kind).status_code == 302
    assert laptop.what_works() == ALL - ended
    assert User.objects.get(pk=person.pk).is_active
    told = mail_to(person.email)[-1].body
    assert [other.value for other in credentials.Credential if str(other.label) in told] == [kind]
    assert "A stolen laptop" in told


def test_the_log_says_who_revoked_what_and_others_keep_theirs(laptop, person, people, as_user, api):
    browser, script = as_user(people.student), api(people.student)
    credentials.revoke(person, people.admin, reason="Lost")
    event = AuditEvent.objects.get(action="credentials.revoked")
    assert event.actor == people.admin
    assert event.detail == f"Lost; sessions and mailed links; token laptop; key {laptop.key}"
    assert (browser.get("/profile/").status_code, script.get("/api/v1/jobs/").status_code) == (200, 200)


def test_a_supervisor_revokes_nothing(laptop, person, people, as_user):
    assert revoke(as_user(people.professor), person, "tokens").status_code == 403
    assert laptop.what_works() == ALL


def test_a_request_that_began_before_a_revocation_leaves_no_credential(person, people):
    earlier = copy(person)
    credentials.revoke(person, people.admin)
    for late in (
        lambda: tokens.create_token(earlier, "spare"),
        lambda: own_keys.add_key(earlier, public_key_of(generate_private_key())),
        lambda: single_sign_on.link(earlier, single_sign_on.Visitor("https://id.example.org", "2", "")),
    ):
        with pytest.raises(PermissionDenied):
            late()


def test_nor_does_it_bring_a_revoked_password_back(person, people, as_user, monkeypatch):
    browser, hash_password = as_user(person), base_user.make_password

    def slowly(password):
        if password:
            credentials.revoke(person, people.admin, ["password"])
        return hash_password(password)

    monkeypatch.setattr(base_user, "make_password", slowly)
    new = dict.fromkeys(["new_password1", "new_password2"], "another-long-phrase")
    assert browser.post("/password/change/", new | {"old_password": PASSWORD}).status_code == 403
    assert not User.objects.get(pk=person.pk).has_usable_password()


def test_removing_a_second_factor_does_not_let_in_a_browser_that_waits_for_the_code(person, people, as_user):
    User.objects.filter(pk=person.pk).update(encrypted_totp_key="set")
    waiting = as_user(person)
    assert waiting.get("/profile/").url.startswith("/sign-in/code/")
    as_user(people.admin).post(person.get_absolute_url(), {"step": "second-factor"})
    assert waiting.get("/profile/").url.startswith("/sign-in/?")
    assert subjects_to(person)[-1] == "Two-factor authentication was turned off for your account"


@pytest.mark.parametrize("kinds", [["tokens"], ["keys", "password"]])
def test_reinstating_promises_nothing_that_was_revoked(person, people, as_user, kinds):
    lifecycle.suspend(person, people.admin, "A stolen laptop")
    staff = as_user(people.admin)
    assert "the account stays open" not in staff.get(person.get_absolute_url()).text
    revoke(staff, person, *kinds)
    lifecycle.reinstate(person, people.admin)

    suspended, revoked, reopened = mail_to(person.email)[-3:]
    assert "The reason given: A stolen laptop" in suspended.body
    assert "The reason given: A stolen laptop" in revoked.body
    assert "as you left them" not in reopened.body
    assert ("/password/" in reopened.body) == ("password" in kinds)


def test_a_reason_is_mailed_as_it_was_typed(person, people):
    lifecycle.suspend(person, people.admin, "Ana's <b> & 100%")
    assert "Ana's <b> & 100%" in mail_to(person.email)[-1].body


def test_a_reload_after_creating_a_token_makes_no_second_one(people, as_user):
    browser, form = as_user(people.student), {"name": "laptop", "scopes": "jobs"}
    first, second = (browser.post("/profile/", form).text for _time in range(2))
    assert (tokens.PREFIX in first, tokens.PREFIX in second, people.student.api_tokens.count()) == (True, False, 1)
