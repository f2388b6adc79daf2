"""Whoever reads a person's mail can set their password, so an administrator's browser must not move it."""

from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from accounts.approvals import admission, lifecycle
from accounts.auth import addresses, passwords
from accounts.models import AddressChange, AuditEvent, Mail, User
from accounts.models.renewal import renewal_path
from clusters.access import address_proof
from clusters.models import Cluster, Login
from clusters.setup import host_keys
from portal.logs import without_secrets
from tests.conftest import PASSWORD
from tests.person_forms import edit_person
from tests.support import link_in, mail_to

OLD, NEW = "student@example.org", "new@example.org"


def address():
    return User.objects.get(username="student").email


@pytest.fixture
def link(people, as_user):
    as_user(people.admin).post(people.student.get_absolute_url(), {"step": "address", "address": NEW})
    return link_in(mail_to(NEW)[0])


def test_the_form_for_details_takes_no_address(people, as_user):
    edit_person(as_user(people.admin), people.student, name="Renamed", email=NEW)
    assert User.objects.values_list("name", "email").get(username="student") == ("Renamed", OLD)


def test_nothing_is_proposed_for_a_closed_account(people, as_user):
    lifecycle.suspend(people.student, people.admin, "Left")
    page = as_user(people.admin).post(people.student.get_absolute_url(), {"step": "address", "address": NEW})
    assert ("Reopen the account first" in page.text, mail_to(NEW)) == (True, [])


def test_the_old_address_is_told_and_the_new_one_opens_nothing(link, people, as_user):
    [told] = mail_to(OLD)
    assert (NEW in told.body, "Sample admin" in told.body, link in told.body) == (True, True, False)
    for browser in (as_user(people.admin), Client()):
        assert "no cluster login with which" in browser.post(link).text
    Client().post("/password/", {"email": NEW})
    assert (address(), len(mail_to(NEW))) == (OLD, 1)


def test_the_owner_signs_in_and_confirms(link, people, client):
    assert f"/sign-in/?next={link}" in client.get(link).text
    page = client.post("/sign-in/", {"username": OLD, "password": PASSWORD, "next": link}, follow=True)
    assert ("Use this e-mail address" in page.text, address()) == (True, OLD)
    assert NEW in client.post(link, follow=True).text
    assert (address(), client.get(link).status_code) == (NEW, 404)
    assert {mail_to(to)[-1].subject for to in (OLD, NEW)} == {"The e-mail address of your account has changed"}
    event = AuditEvent.objects.get(action="address.changed")
    assert (event.actor, event.changes) == (people.student, {"email": [OLD, NEW]})


def test_a_password_without_the_second_factor_confirms_nothing(link, people, as_user):
    User.objects.filter(username="student").update(encrypted_totp_key="set")
    assert as_user(people.student).post(link).url.startswith("/sign-in/code/")
    assert address() == OLD


@pytest.mark.parametrize("end", ["refused", "withdrawn", "replaced", "lapsed", "suspended"])
def test_a_proposal_that_has_ended_cannot_be_confirmed(link, people, as_user, end):
    if end == "refused":
        assert NEW in as_user(people.student).get("/profile/").text
        as_user(people.student).post("/profile/address/refuse/")
    elif end == "withdrawn":
        as_user(people.admin).post(people.student.get_absolute_url(), {"step": "keep-address"})
    elif end == "replaced":
        addresses.propose(people.student, people.admin, "third@example.org")
    elif end == "lapsed":
        AddressChange.objects.update(created_at=timezone.now() - timedelta(days=7, seconds=1))
    else:
        lifecycle.suspend(people.student, people.admin, "Left")
        lifecycle.reinstate(people.student, people.admin)
    assert (as_user(people.student).post(link).status_code, address()) == (404, OLD)


def test_an_address_in_use_is_refused_at_either_step(link, people, as_user):
    fields = {"step": "address", "address": "Teammate@example.org"}
    assert "is in use" in as_user(people.admin).post(people.student.get_absolute_url(), fields).text
    User.objects.filter(username="teammate").update(email=NEW.upper())
    assert "is in use" in as_user(people.student).post(link).text


def test_a_supervisor_proposes_nothing(people, as_user):
    page = as_user(people.professor).post(people.student.get_absolute_url(), {"step": "address", "address": NEW})
    assert (page.status_code, Mail.objects.count()) == (403, 0)


def test_the_portals_own_machine_changes_it_and_what_the_old_mailbox_holds_ends(application, people, client):
    person = admission.approve(application, people.professor)
    held = [link_in(mail_to(person.email)[-1]), renewal_path(person), passwords.password_path(person)]
    call_command("change_address", "applicant", NEW)
    assert [client.get(link).status_code for link in held] == [404] * 3
    assert NEW in mail_to("applicant@example.org")[-1].body

    admission.return_login(person)
    assert (mail_to(NEW)[-1].subject, client.get(link_in(mail_to(NEW)[-1])).status_code) == (
        "Choose another login",
        200,
    )


@pytest.mark.parametrize("arguments", [("nobody", NEW), ("student", "no address"), ("student", "admin@example.org")])
def test_the_command_refuses_bad_input(people, arguments):
    with pytest.raises(CommandError):
        call_command("change_address", *arguments)
    assert address() == OLD


@pytest.mark.parametrize("flaw", ["shared", "linked by staff", "one is not made yet", "other host"])
def test_no_cluster_vouches_where_staff_could_have_arranged_its_answer(login, people, flaw):
    assert address_proof.logins_to_prove(people.student) == [login]
    if flaw == "shared":
        Cluster.objects.update(identity="shared")
    elif flaw == "linked by staff":
        Login.objects.update(origin="linked", proof="kept")
    elif flaw == "one is not made yet":
        second = Cluster.objects.create(slug="second", name="Second", host="127.0.0.1", operator="portal")
        Login.objects.create(cluster=second, user=people.student, name="student")
    else:
        host_keys.pin(
            login.cluster, people.admin, host_keys.OfferedHostKey("127.0.0.1", login.public_key, is_jump=False)
        )
    assert address_proof.logins_to_prove(people.student) == []


def test_the_link_stays_out_of_the_logs(link):
    assert without_secrets(f"GET {link}") == "GET /new-address/[hidden]/"


@pytest.mark.parametrize("query", ["password__startswith=x", "sort=password", "sort=-recovery_digests"])
def test_people_cannot_be_filtered_or_sorted_by_what_it_hides(people, as_user, query):
    """Or a secret could be read, one letter at a time."""
    browser = as_user(people.admin)
    assert list(browser.get(f"/people/?{query}").context["page"]) == list(browser.get("/people/").context["page"])
