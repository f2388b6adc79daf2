"""Mail is written to a table with the change that it reports, and sent from there until it is accepted."""

import logging
import smtplib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from email.utils import parseaddr
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.encoding import force_str

from accounts.locales import as_read_by
from accounts.models import Mail, Restore, Site, User
from core.background import enqueue_on_commit, next_try, send_each_due
from core.turns import Turns

logger = logging.getLogger(__name__)

LEASE_SECONDS = 90
GIVE_UP_AFTER = timedelta(days=5)

# Few threads in each worker, so that a mail server that hangs cannot hold them all.
_turns = Turns(at_once=2, whose="caused_by", since="due_at")

_request: ContextVar[HttpRequest | None] = ContextVar("request", default=None)
_sender: ContextVar[User | None] = ContextVar("sender", default=None)


class SenderMiddleware:
    """Lets `queue_mail` know whose action a mail reports, so that no service can forget to say."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        try:
            return self.get_response(request)
        finally:
            _request.set(None)

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *args: Any) -> None:
        """Not on a public form, where the mail itself would tell whether an address has an account."""
        if getattr(view, "login_required", True) or request.path.startswith("/api/"):
            _request.set(request)


@contextmanager
def sent_by(person: User | None) -> Iterator[None]:
    """Names the sender of mail that a worker or a command writes."""
    token = _sender.set(person)
    try:
        yield
    finally:
        _sender.reset(token)


def _signed_in_person() -> User | None:
    request = _request.get()
    return request.user if request and request.user.is_authenticated else None


def queue_mail(recipient: str, template: str, *, caused_by: str = "", **context: object) -> None:
    """The template extends `part`, and fills the blocks `subject` and `body`.

    Mail waits in its recipient's line. Whoever may write to many people at once is named in `caused_by`, and has one.
    Its sender sees it if it fails. That is the signed-in person whose request is being answered, or see `sent_by`.
    """
    with as_read_by(recipient):
        context |= {"portal_name": Site.current().shown_name, "portal_url": settings.PORTAL_URL}
        subject, body = (
            render_to_string(template, context | {"part": f"mail/{part}.txt"}) for part in ("subject", "body")
        )
    Mail.objects.create(
        recipient=recipient,
        sender=_sender.get() or _signed_in_person(),
        caused_by=caused_by or recipient,
        subject=" ".join(subject.split()),
        body=body.strip() + "\n",
    )
    enqueue_on_commit("accounts.tasks.send_mail")


def send_due_mail() -> None:
    outbox = Mail.objects.all()
    if restore := Restore.waiting():
        outbox = outbox.filter(created_at__gte=restore.restored_at)
    send_each_due(outbox, _send, _turns, LEASE_SECONDS)


def _send(mail: Mail) -> None:
    row = Mail.objects.filter(pk=mail.pk)
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    # A crash just after sending sends it twice; the fixed id lets the reader's mailbox drop the copy.
    headers = {"Message-ID": f"<{mail.pk}@{domain}>", "Auto-Submitted": "auto-generated"}
    try:
        EmailMessage(mail.subject, mail.body, to=[mail.recipient], headers=headers).send()
    except (OSError, ValueError) as error:
        logger.warning("Mail %s was not sent: %s", mail.pk, error)
        if _is_permanent(error) or timezone.now() - mail.created_at > GIVE_UP_AFTER:
            row.update(error=_in_words(error), due_at=None, body="")
        else:
            row.update(error=_in_words(error), due_at=next_try(mail.attempts + 1, at_most=600))
    else:
        row.update(sent_at=timezone.now(), due_at=None, body="", error="")


def _in_words(error: Exception) -> str:
    """Never empty, since a mail with no error counts as not yet tried."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return "; ".join(f"{code} {force_str(text, errors='replace')}" for code, text in error.recipients.values())
    if isinstance(error, smtplib.SMTPResponseException):
        return f"{error.smtp_code} {force_str(error.smtp_error, errors='replace')}"
    return str(error) or type(error).__name__


def _is_permanent(error: Exception) -> bool:
    """Only a refusal of the recipient: a wrong password or sender is the site's to mend, and the mail waits."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return all(code >= 500 for code, _text in error.recipients.values())
    return not isinstance(error, OSError)
