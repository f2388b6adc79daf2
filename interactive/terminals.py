"""Opens a terminal for its owner, and ends it."""

import shlex
from datetime import UTC, datetime, timedelta
from uuid import UUID

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, User
from clusters.connections import disconnect, operator_shell, request_shell, shell_of
from clusters.models import Cluster, Login
from clusters.routines import request_run
from clusters.schedulers.values import JobState
from clusters.shell import Command, CommandFailed, NotSent, Result, bash
from clusters.ssh import SshShell
from core.errors import Conflict
from gateway.messages import ELSEWHERE
from interactive import tmux, tunnels
from interactive.models import Ending, Terminal
from jobs import folders
from jobs.models import Job, JobSettings
from jobs.submission.services import working_login

TERMINALS = "terminals"
SECONDS = 5
OWN_SHELL = 'exec "$SHELL" -l'
# The terminal closes with its command, and would take the scheduler's refusal with it.
INTO_A_JOB = "{command} || [ $SECONDS -gt 20 ] || read -rp {prompt}"


def id_for(actor: User, *parts: object) -> UUID:
    """The same form, sent again, finds what it made the first time."""
    return UUID(salted_hmac("interactive", repr([actor.pk, *parts]), algorithm="sha256").hexdigest()[:32], version=4)


def can_enter(job: Job) -> bool:
    """An array has no one place to be in."""
    return job.state == JobState.RUNNING and not job.cancel_requested_at and not job.members()


def open_terminal(actor: User, cluster: Cluster, *, key: str, folder: str = "~", job: Job | None = None) -> Terminal:
    """Raises ValidationError and ClusterError."""
    login = working_login(cluster, actor)
    if job and job.login != login:
        raise PermissionDenied
    if job and not (can_enter(job) and tunnels.shell_command(job)):
        raise Conflict(_("Only a running job that is not an array can be entered."))
    terminal = Terminal(pk=id_for(actor, key, login.pk, folder, job and job.pk), login=login, job=job, folder=folder)
    if earlier := Terminal.objects.filter(pk=terminal.pk).first():
        return earlier
    _require_room(terminal)
    argv = bash(tmux.START, _server_of(terminal), folders.normalise(folder), _program_of(terminal))
    with request_shell(cluster, shell_of(login)) as shell:
        result = shell.run(Command(argv))
    if result.status == tmux.NO_FOLDER:
        raise ValidationError(_("%(path)s is not a folder that you can enter.") % {"path": folder})
    if result.status:
        raise CommandFailed(f"tmux did not start: {result.message}")
    terminal.host, terminal.tmux = result.text.splitlines()[-2:]
    with transaction.atomic():
        User.objects.select_for_update().values("pk").get(pk=actor.pk)
        if not Terminal.objects.filter(pk=terminal.pk).exists():
            terminal.save(force_insert=True)
            AuditEvent.record(actor, AuditEvent.Action.TERMINAL_OPENED, terminal, terminal.host)
    return terminal


def close_terminal(terminal: Terminal, actor: User, reason: str = "") -> None:
    """Staff may close anyone's, and its owner is told why."""
    owner = terminal.login.user
    if actor != owner and not actor.is_staff:
        raise PermissionDenied
    with transaction.atomic():
        if end(terminal, Ending.OWNER if actor == owner else Ending.STAFF, actor, reason) and actor != owner:
            facts = {"cluster": terminal.login.cluster, "actor": actor, "reason": reason}
            queue_mail(owner.email, "interactive/mail/ended_by_staff.txt", caused_by=actor.email, **facts)


@transaction.atomic
def end(terminal: Terminal, ending: Ending, actor: User | None = None, reason: str = "") -> bool:
    """Gives whether it was open. The routine then stops whatever runs in it."""
    if not Terminal.objects.open().filter(pk=terminal.pk).update(ended_at=timezone.now(), ending=ending):
        return False
    AuditEvent.record(actor, AuditEvent.Action.TERMINAL_CLOSED, terminal, f"{ending} {reason}".strip())
    request_run(terminal.login.cluster, TERMINALS)
    return True


def attach_command(terminal: Terminal) -> str:
    if terminal.tmux:
        return tmux.for_any_shell(tmux.ATTACH, terminal.host, terminal.tmux, _server_of(terminal))
    return tmux.for_any_shell(tmux.PLAIN, folders.normalise(terminal.folder), _program_of(terminal))


def end_if_idle(terminal: Terminal, limit: timedelta) -> None:
    """A program that still prints is at work, whether or not anyone watches."""
    printed = _on_its_host(terminal, tmux.LAST_OUTPUT).text.strip() if terminal.tmux else ""
    printed_at = datetime.fromtimestamp(int(printed), UTC) if printed.isdecimal() and len(printed) < 12 else None
    if printed_at and printed_at > timezone.now() - limit:
        Terminal.objects.filter(pk=terminal.pk).update(used_at=min(printed_at, timezone.now()))
    else:
        end(terminal, Ending.IDLE)


def stop(terminal: Terminal) -> None:
    if terminal.tmux:
        _on_its_host(terminal, tmux.STOP)


def clearing_shell(login: Login) -> SshShell:
    """A shared account is not locked when one of its people leaves, so what they left in it can still be cleared."""
    return operator_shell(login.cluster) if login.cluster.is_shared else shell_of(login)


def _require_room(terminal: Terminal) -> None:
    most = JobSettings.of(terminal.login.cluster).terminals_per_person
    if not most:
        raise PermissionDenied(_("This site offers no terminals."))
    if terminal.login.terminals.open().count() >= most:
        raise Conflict(_("You have as many terminals as this site allows. Close one first."))


def _server_of(terminal: Terminal) -> str:
    return f"cluster-portal-{terminal.pk.hex[:12]}"


def _program_of(terminal: Terminal) -> str:
    if not terminal.job:
        return OWN_SHELL
    command = shlex.join(tunnels.shell_command(terminal.job) or ["false"])
    program = INTO_A_JOB.format(command=command, prompt=shlex.quote(_("Press Enter to close this terminal.")))
    return f"cd -- {shlex.quote(terminal.job.directory)} 2>/dev/null; exec bash -lc {shlex.quote(program)}"


def _on_its_host(terminal: Terminal, program: str) -> Result:
    argv = bash(program, terminal.host, terminal.tmux, _server_of(terminal))
    result = clearing_shell(terminal.login).run(Command(argv, login_shell=False, seconds=SECONDS, max_bytes=1000))
    if result.status == ELSEWHERE:
        disconnect(terminal.login)  # The next connection may reach it.
        raise NotSent(f"The portal reached another login node than {terminal.host}.")
    return result
