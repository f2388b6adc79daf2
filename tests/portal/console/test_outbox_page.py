import smtplib
import socket
import ssl
from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.mail import causes, retrying
from accounts.mail.outbox import send_due_mail
from accounts.models import AuditEvent, Mail
from tests.accounts.mail.test_outbox import smtp, write  # noqa: F401

PAGE, API = "/console/outbox/", "/api/v1/outbox/"


@pytest.fixture
def server(request):
    return request.getfixturevalue("smtp")


@pytest.fixture
def staff(people, as_user):
    return as_user(people.admin)


@pytest.fixture
def failed(server, people):
    server.reply = "550 Relaying denied"
    write(people)
    send_due_mail()
    server.reply = "250 OK"
    return Mail.objects.get()


def test_a_failure_has_its_cause_and_the_servers_reply_and_a_retry_delivers_it(failed, server, staff):
    page = staff.get(PAGE).text
    assert "will not deliver to this address" in page
    assert "550 Relaying denied" in page
    assert "being tried again" in staff.post(PAGE, {"mail": [failed.pk, "nonsense"]}, follow=True).text
    send_due_mail()
    assert "was skipped" in staff.post(PAGE, {"mail": failed.pk}, follow=True).text
    send_due_mail()
    [message] = server.received
    assert "/secret/" in message.get_content()
    assert (Mail.objects.get().body, AuditEvent.objects.filter(action="mail.retried").count()) == ("", 1)


def test_a_body_is_never_shown_or_searched(failed, staff, people, api):
    client = api(people.admin)
    assert all(
        "secret" not in answer.text for answer in (staff.get(PAGE), client.get(API), client.get(f"{API}{failed.pk}/"))
    )
    assert [client.get(API, {"q": words}).json()["count"] for words in ("secret", "STUDENT@", "relaying")] == [0, 1, 1]
    assert len(staff.get(PAGE, {"q": "secret", "sort": "body"}).context["page"]) == 0


def test_a_failed_mail_is_erased_after_five_days(failed, people, api):
    retrying.erase_failed()
    assert Mail.objects.get().body
    Mail.objects.update(created_at=timezone.now() - timedelta(days=5, minutes=1))
    assert api(people.admin).post(f"{API}{failed.pk}/retry/").status_code == 409
    retrying.erase_failed()
    assert Mail.objects.get().body == ""


def test_a_deferred_mail_is_retried_at_once_but_not_while_a_worker_has_it(server, people, api):
    server.reply = "451 Greylisted"
    write(people)
    send_due_mail()
    later = timezone.now() + timedelta(minutes=1)
    Mail.objects.update(due_at=later)
    client, path = api(people.admin), f"{API}{Mail.objects.get().pk}/retry/"
    assert client.post(path).json()["cause"] == "later"
    assert Mail.objects.get().due_at < later
    Mail.objects.update(due_at=later, attempts=2)
    assert client.post(path).status_code == 409


def test_a_test_mail_goes_to_oneself_and_the_list_filters_and_sorts(failed, server, staff):
    def recipients(**query):
        return [mail.recipient.partition("@")[0] for mail in staff.get(PAGE, query).context["page"]]

    staff.post(PAGE, {"test": "1"})
    assert recipients(state="queued") == ["admin"]
    send_due_mail()
    assert [message["To"] for message in server.received] == ["admin@example.org"]
    assert (recipients(state="unsent"), recipients(state="sent")) == (["student"], ["admin"])
    assert (recipients(), recipients(sort="state")) == (["admin", "student"], ["student", "admin"])


@pytest.mark.parametrize(
    ("setting", "cause", "reply"),
    [
        ("port", "unreachable", "Connection refused"),
        ("tls", "tls", "STARTTLS"),
        ("ssl", "tls", "wrong version"),
        ("password", "sign_in", "AUTH"),
    ],
)
def test_a_wrong_setting_is_named_and_the_mail_waits(server, people, settings, closed_port, setting, cause, reply):
    settings.EMAIL_USE_TLS, settings.EMAIL_USE_SSL = setting == "tls", setting == "ssl"
    if setting == "port":
        settings.EMAIL_PORT = closed_port
    if setting == "password":
        settings.EMAIL_HOST_USER = settings.EMAIL_HOST_PASSWORD = "portal"
    write(people)
    send_due_mail()
    mail = Mail.objects.get()
    assert (mail.cause, mail.state) == (cause, "deferred")
    assert reply in mail.reply
    assert "[" not in mail.reply


@pytest.mark.parametrize(
    ("error", "cause", "reply"),
    [
        (smtplib.SMTPAuthenticationError(535, b"Bad password"), "sign_in", "535 Bad password"),
        (smtplib.SMTPRecipientsRefused({"a@example.org": (530, b"Sign in")}), "sign_in", "530 Sign in"),
        (smtplib.SMTPSenderRefused(553, b"Not yours", "a@example.org"), "sender", "553 Not yours"),
        (smtplib.SMTPDataError(554, b"Spam: https://example.org/password/MQ/abc/"), "refused", "554 Spam: [link]"),
        (socket.gaierror(-2, "Name or service not known"), "no_host", "Name or service not known"),
        (TimeoutError("timed out"), "no_answer", "timed out"),
        (ssl.SSLError(), "tls", str(Mail.Cause.TLS.label)),
        (UnicodeEncodeError("ascii", "é", 0, 1, "ordinal not in range"), "malformed", ""),
    ],
)
def test_no_error_is_shown_as_pythons(error, cause, reply):
    mail = Mail(cause=causes.cause_of(error), error=causes.reply_of(error))
    assert (mail.cause, mail.reply) == (cause, reply)


@pytest.mark.parametrize(
    ("stored", "reply"),
    [
        (str(smtplib.SMTPRecipientsRefused({"a@example.org": (550, b"It's unknown")})), "550 It's unknown"),
        (str(smtplib.SMTPSenderRefused(553, b"Not yours", "a@example.org")), "553 Not yours"),
        (str(ConnectionRefusedError(111, "Connection refused")), "Connection refused"),
    ],
)
def test_nor_is_one_that_the_first_release_stored(stored, reply):
    assert Mail(error=stored).reply == reply
