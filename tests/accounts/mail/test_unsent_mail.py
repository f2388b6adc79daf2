"""A mail is sent when the server took it. Until then its sender and staff can see that it is not."""

from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.mail.outbox import send_due_mail
from accounts.models import AccountRequest, Enrolment, Mail
from tests.accounts.mail.test_outbox import smtp  # noqa: F401

pytestmark = pytest.mark.usefixtures("smtp")

WARNING = "1 e-mail has not been sent"


@pytest.fixture
def server(request):
    return request.getfixturevalue("smtp")


@pytest.fixture
def invited(people, as_user):
    fields = {"name": "Optics", "text": "new@example.org", "send": "1"}
    return as_user(people.professor).post("/classes/new/", fields, follow=True)


def send_again():
    Mail.objects.exclude(due_at=None).update(due_at=timezone.now())
    send_due_mail()


def test_an_invitation_is_queued_until_the_server_takes_it(invited, people, as_user, settings, closed_port):
    assert "1 invitation is queued" in invited.text
    assert "E-mail queued" in invited.text
    assert WARNING not in invited.text

    port, settings.EMAIL_PORT = settings.EMAIL_PORT, closed_port
    send_due_mail()
    page = Enrolment.objects.get().get_absolute_url()
    for person in (people.professor, people.admin):
        assert "E-mail not accepted; trying again" in as_user(person).get(page).text
        assert WARNING in as_user(person).get("/requests/").text
        assert "Connection refused" in as_user(person).get("/mail/", follow=True).text
    assert WARNING not in as_user(people.other_professor).get("/requests/").text
    assert "new@example.org" not in as_user(people.other_professor).get("/mail/").text

    settings.EMAIL_PORT = port
    send_again()
    text = as_user(people.professor).get(page).text
    assert "E-mail not accepted" not in text
    assert WARNING not in text


def test_a_failure_warns_the_sender_and_staff_until_each_has_seen_it(invited, server, people, as_user):
    server.reply = "550 No such user"
    send_due_mail()
    professor, staff = as_user(people.professor), as_user(people.admin)
    assert "550 No such user" in professor.get(Enrolment.objects.get().get_absolute_url()).text
    professor.post("/mail/")
    assert (WARNING in professor.get("/people/").text, WARNING in staff.get("/people/").text) == (False, True)
    staff.post("/console/outbox/", {"dismiss": "1"})
    assert WARNING not in staff.get("/people/").text
    assert "550 No such user" in staff.get("/mail/", follow=True).text


def test_mail_that_no_worker_has_tried_is_noticed(invited, people, as_user):
    Mail.objects.update(created_at=timezone.now() - timedelta(minutes=6))
    as_user(people.admin).post("/mail/")
    assert WARNING in as_user(people.admin).get("/people/").text


@pytest.mark.parametrize("was_sent", [True, False])
def test_a_withdrawal_is_told_only_to_someone_who_got_the_invitation(invited, server, people, as_user, was_sent):
    if was_sent:
        send_due_mail()
    as_user(people.professor).post(f"/invitations/{AccountRequest.objects.get().pk}/withdraw/")
    send_due_mail()
    assert ["withdrawn" in mail["Subject"] for mail in server.received] == ([False, True] if was_sent else [])


def test_a_student_sees_a_failure_without_the_approvers_address(server, people, astro, api, as_user):
    server.reply = "450 <coordinator@example.org> is over quota"
    request = api(people.student).post("/api/v1/access-requests/", {"project": "astro", "reason": "A thesis"}).json()
    send_due_mail()
    assert WARNING in as_user(people.student).get(f"/requests/access/{request['id']}/").text
    page = as_user(people.student).get("/mail/").text
    assert "Sample coordinator" in page
    assert "coordinator@example.org" not in page


def test_a_public_form_tells_nobody_whether_an_address_has_an_account(people, as_user):
    as_user(people.student).post("/password/", {"email": people.admin.email})
    assert Mail.objects.get().sender is None


@pytest.mark.parametrize(
    ("reply", "words"), [("250 OK", "We have written"), ("451 Later", "keeps trying"), ("550 No", "could not be sent")]
)
def test_an_applicant_sees_what_became_of_their_mail(server, people, client, reply, words):
    fields = {"name": "Sample new", "email": "new@example.org", "affiliation": "Physics", "purpose": "Teaching"}
    assert "is queued" in client.post("/apply/professor/", fields | {"accept_policy": "on"}, follow=True).text
    server.reply = reply
    send_due_mail()
    assert words in client.get("/apply/sent/").text
