"""A real SMTP server that delivers to a folder, and the page that shows what is in it."""

import email
import email.policy
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Mailbox
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

SHOWN = 30


@dataclass(frozen=True)
class Letter:
    to: str
    subject: str
    body: str
    received_at: datetime


def maildir() -> Path:
    return Path(settings.PORTAL_DATA_DIR, "demo-mail")


@contextmanager
def mail_server() -> Iterator[int]:
    """Yields the loopback port that it listens on."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = Controller(Mailbox(maildir()), hostname="127.0.0.1", port=port, server_hostname="localhost")
    server.start()
    try:
        yield port
    finally:
        server.stop()


def letters(folder: Path, count: int = SHOWN) -> list[Letter]:
    """The newest first."""
    files = sorted(folder.glob("new/*"), key=lambda file: file.stat().st_mtime, reverse=True)
    return [_read(file) for file in files[:count]]


def _read(file: Path) -> Letter:
    message = email.message_from_bytes(file.read_bytes(), policy=email.policy.default)
    return Letter(
        message["To"], message["Subject"], message.get_content(), datetime.fromtimestamp(file.stat().st_mtime, UTC)
    )


@require_safe
def mailbox(request: HttpRequest) -> HttpResponse:
    if not settings.PORTAL_DEMO:
        raise Http404
    return render(request, "demo/mail.html", {"letters": letters(maildir())})
