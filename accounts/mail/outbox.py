"""Mail is written to a table with the change that it reports, and sent from there until it is accepted."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from email.utils import parseaddr
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import timezone

from accounts.locales import as_read_by
from accounts.mail.causes import cause_of, is_permanent, reply_of
from accounts.models import Mail, Restore, Site, User
from accounts.models.mail import GIVE_UP_AFTER
from core.background import enqueue_on_commit, next_try, send_each_due
from core.turns import Turns

logger = logging.getLogger(__name__)

LEASE_SECONDS = 90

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


def queue_mail(recipient: str, template: str, *, caused_by: str = "", **context: object) -> Mail | None:
    """The template extends `part`, and fills the blocks `subject` and `body`. Someone with no address gets nothing.

    Mail waits in its recipient's line. Whoever may write to many people at once is named in `caused_by`, and has one.
    Its sender sees it if it fails. That is the signed-in person whose request is being answered, or see `sent_by`.
    """
    if not recipient:
        return None
    with as_read_by(recipient):
        context |= {"portal_name": Site.current().shown_name, "portal_url": settings.PORTAL_URL}
        subject, body = (
            render_to_string(template, context | {"part": f"mail/{part}.txt"}) for part in ("subject", "body")
        )
    mail = Mail.objects.create(
        recipient=recipient,
        sender=_sender.get() or _signed_in_person(),
        caused_by=caused_by or recipient,
        subject=" ".join(subject.split()),
        body=body.strip() + "\n",
    )
    enqueue_on_commit("accounts.tasks.send_mail")
    return mail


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
        row.update(**_after_failure(mail, error))
    else:
        row.update(sent_at=timezone.now(), due_at=None, body="", error="", cause="")


def _after_failure(mail: Mail, error: Exception) -> dict[str, object]:
    attempt = mail.attempts + 1
    values: dict[str, object] = {"error": reply_of(error), "cause": cause_of(error), "failed_attempt": attempt}
    if timezone.now() - mail.created_at > GIVE_UP_AFTER:
        return values | {"due_at": None, "body": ""}
    if is_permanent(error):
        return values | {"due_at": None}  # The body stays for now, so that staff can retry it.
    return values | {"due_at": next_try(attempt, at_most=600)}
