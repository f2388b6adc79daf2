import email
import email.policy

import pytest
from aiosmtpd.controller import Controller
from django.db import transaction
from django.utils import timezone

from accounts.mail.outbox import queue_mail, send_due_mail
from accounts.models import Mail
from tests.fixtures.ports import free_port


class Server:
    def __init__(self):
        self.received, self.reply = [], "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.reply.startswith("250"):
            envelope.rcpt_tos.append(address)
        return self.reply

    async def handle_DATA(self, server, session, envelope):
        self.received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@pytest.fixture
def smtp(settings):
    port = free_port()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", port
    controller = Controller(Server(), hostname="127.0.0.1", port=port)
    controller.start()
    yield controller.handler
    controller.stop()


def write(people):
    queue_mail("student@example.org", "accounts/mail/password_link.txt", user=people.student, path="/secret/")


def test_mail_is_sent_once_and_its_body_then_erased(smtp, people):
    write(people)
    send_due_mail()
    send_due_mail()

    [message] = smtp.received
    assert (message["To"], message["Subject"]) == ("student@example.org", "Set your password")
    assert "http://127.0.0.1:8000/secret/" in message.get_content()
    assert Mail.objects.get().body == ""


def test_mail_waits_for_a_server_that_is_down(smtp, people, settings, closed_port):
    port, settings.EMAIL_PORT = settings.EMAIL_PORT, closed_port
    write(people)
    send_due_mail()
    assert "refused" in Mail.objects.get().error

    settings.EMAIL_PORT = port
    Mail.objects.exclude(due_at=None).update(due_at=timezone.now())
    send_due_mail()
    assert len(smtp.received) == 1


@pytest.mark.parametrize(("reply", "tried_again"), [("450 Greylisted", True), ("550 No such user", False)])
def test_only_a_permanent_refusal_ends_the_tries(smtp, people, reply, tried_again):
    smtp.reply = reply
    write(people)
    send_due_mail()
    assert (Mail.objects.get().due_at is not None) == tried_again


def test_a_change_that_is_rolled_back_sends_nothing(people):
    with transaction.atomic():
        write(people)
        transaction.set_rollback(True)
    assert not Mail.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_mail_is_recorded_while_redis_is_down(people, caplog):
    write(people)
    assert "Could not reach Redis" in caplog.text
    assert Mail.objects.filter(due_at__lte=timezone.now()).count() == 1
