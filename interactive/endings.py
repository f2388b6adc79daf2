"""Warns of a session's end, ends one that is idle, and clears up after it."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.utils import timezone

from accounts.mail.outbox import queue_mail
from clusters.connections import shell_of
from clusters.shell import Command, bash
from clusters.ssh import LoginRefused
from interactive import sessions
from interactive.models import WARNING, Ending, Session
from interactive.terminals import clearing_shell
from jobs import folders
from jobs.detail.output import Chunk

SECONDS = 5
LOG_BYTES = 8 * 1024
# A session this short is over before its owner would read a mail.
SHORTEST_TOLD = timedelta(minutes=30)
LAST_BUSY = 'cd && stat -c %Y -- "$1/busy"'
CLEAR = """
cd || exit
[ ! -f "$1/session.log" ] || tail -c "$2" -- "$1/session.log"
rm -rf -- "$1"
"""


def warn_of_time_limit(session: Session) -> None:
    is_long = (session.job.time_limit or 0) >= SHORTEST_TOLD.total_seconds()
    if is_long and session.ends_soon and not session.is_told_of_limit:
        with transaction.atomic():
            Session.objects.filter(pk=session.pk).update(is_told_of_limit=True)
            _tell(session, "ends_soon", session.ends_at)


def end_if_idle(session: Session, limit: timedelta) -> None:
    """It is idle while nobody uses it through the gateway and its programs compute nothing."""
    now, warning = timezone.now(), min(WARNING, limit / 2)
    quiet_since = now - (limit - warning)
    if session.used_at > quiet_since or (session.idle_until and session.idle_until > now):
        return
    unused = Session.objects.filter(pk=session.pk, used_at=session.used_at)
    busy_at = _last_busy(session)
    with transaction.atomic():
        if busy_at and busy_at > session.used_at:
            unused.update(used_at=min(busy_at, now), idle_until=None)
        elif not session.idle_until:
            if unused.update(idle_until=now + warning):
                _tell(session, "idle", now + warning)
        elif unused.exists():
            sessions.end(session.job, Ending.IDLE)


def clear(session: Session) -> None:
    """A job that is killed cannot do this itself. A closed account's files are out of reach."""
    log = b""
    with suppress(LoginRefused):
        argv = bash(CLEAR, folders.normalise(session.folder), str(LOG_BYTES))
        log = clearing_shell(session.job.login).run(Command(argv, login_shell=False, seconds=SECONDS)).stdout
    if log:  # A second try, after a lost reply, finds nothing.
        shown = Chunk("", log).as_on_a_terminal
        Session.objects.filter(pk=session.pk).update(log=f"{shown['text']}{shown['line']}")
    Session.objects.filter(pk=session.pk).update(encrypted_secret="", idle_until=None)
    session.tickets.all().delete()


def _last_busy(session: Session) -> datetime | None:
    argv = bash(LAST_BUSY, folders.normalise(session.folder))
    text = shell_of(session.job.login).run(Command(argv, login_shell=False, seconds=SECONDS)).text.strip()
    return datetime.fromtimestamp(int(text), UTC) if text.isdecimal() and len(text) < 12 else None


def _tell(session: Session, mail: str, ends_at: datetime | None) -> None:
    owner = session.job.login.user
    queue_mail(owner.email, f"interactive/mail/{mail}.txt", session=session, job=session.job, ends_at=ends_at)
