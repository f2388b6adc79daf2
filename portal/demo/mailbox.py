"""The folder that the demo's mail is delivered to, and the page that shows what is in it."""

import email
import email.policy
import socket
import sys
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from django.conf import settings
from django.http import HttpRequest, HttpResponse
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


def mail_server() -> tuple[int, list[str]]:
    """A free loopback port, and the command that listens on it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    return port, [sys.executable, "-m", "portal.demo.mail_server", str(port), str(maildir())]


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
    return render(request, "demo/mail.html", {"letters": letters(maildir())})
