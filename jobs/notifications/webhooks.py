"""Posts notices to people's webhooks, in the form that Slack, Mattermost and Google Chat all take."""

import html
import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from accounts.models import Restore, User
from clusters.encryption import decrypt
from clusters.shell import NotSent
from core.background import enqueue_on_commit, next_try, send_each_due
from core.turns import Turns
from jobs.models import ChatMessage, NoticeSettings

TIMEOUT_SECONDS = 10
LEASE_SECONDS = 60
MAX_ATTEMPTS = 10

# Few threads in each worker, so that a host that hangs cannot hold them all.
_turns = Turns(at_once=2, whose="user", since="due_at")


def check_address(url: str) -> None:
    """The scheme, host and port must be one of the site's, letter for letter, and then comes a slash."""
    origins = [host if "://" in host else f"https://{host}" for host in settings.PORTAL_WEBHOOK_HOSTS]
    if not (url.isascii() and url.isprintable() and " " not in url and url.startswith(tuple(f"{o}/" for o in origins))):
        raise ValidationError(_("This site allows webhooks only at: %s") % (", ".join(origins) or "-"))


def queue_message(user: User, text: str) -> None:
    ChatMessage.objects.create(user=user, text=text)
    enqueue_on_commit("jobs.tasks.send_chat")


def send_due() -> None:
    if not Restore.waiting():
        send_each_due(ChatMessage.objects.all(), _send, _turns, LEASE_SECONDS)


def _send(message: ChatMessage) -> None:
    row, may_retry = ChatMessage.objects.filter(pk=message.pk), False
    try:
        url = decrypt(NoticeSettings.of(message.user).encrypted_webhook)
        check_address(url)  # The site's list may have changed since it was saved.
        status = _post(url, message.text)
        error, may_retry = "" if 200 <= status < 300 else f"HTTP {status}", status == 429 or status >= 500
    except ValidationError as refusal:
        error = refusal.messages[0]
    except NotSent:
        error = _("The webhook has been removed.")
    except (OSError, HTTPException) as cause:
        error, may_retry = str(cause) or type(cause).__name__, True
    if error and may_retry and message.attempts + 1 < MAX_ATTEMPTS:
        row.update(error=error, due_at=next_try(message.attempts + 2, at_most=600))
    else:
        # Only the latest failure is worth keeping.
        ChatMessage.objects.filter(user=message.user, due_at=None).delete()
        if error:
            row.update(error=error, due_at=None)
        else:
            row.delete()


def _post(url: str, text: str) -> int:
    """It follows no redirect, which could lead anywhere. Escaped, a job's name cannot mention a whole channel."""
    parts = urlsplit(url)
    safe = html.escape(text, quote=False).replace("@", "@\u200b")
    kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
    with closing(kind(parts.netloc, timeout=TIMEOUT_SECONDS)) as connection:
        target = f"{parts.path}?{parts.query}" if parts.query else parts.path
        connection.request("POST", target, json.dumps({"text": safe}), {"Content-Type": "application/json"})
        return connection.getresponse().status
