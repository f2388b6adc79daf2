"""A job's output, read live and as its owner, so that the operating system decides what may be read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.core.exceptions import PermissionDenied
from django.db.models.functions import Length
from django.utils.translation import gettext as _

from accounts.models import User
from clusters.connections import request_shell, shell_of
from clusters.schedulers.values import JobKind, JobState
from clusters.shell import Command, CommandFailed, bash
from core.terminal_text import on_screen
from jobs.detail.output_sharing import NEVER_OPENED, Sharing, appends, sharing_of
from jobs.models import FAILED_STATES, Job

STREAMS = ("stdout", "stderr")
MAX_READ_BYTES = 1024 * 1024
MAX_OPEN_LINE_BYTES = 8 * 1024
MISSING, NOT_A_FILE, FORBIDDEN, TOO_OLD, TOO_NEW = 3, 4, 5, 6, 7
UNFINISHED = re.compile(rb"(?:[\xc0-\xff][\x80-\xbf]{0,2}|\x1b\[?[0-?]*)?\Z")

# A FIFO or a device would never end, so only a regular file is opened.
# What the file held when a job that appends was submitted is passed over, unless it has been written anew since.
READ = """
[ -e "$1" ] || exit 3
[ -f "$1" ] || exit 4
[ -r "$1" ] || exit 5
status=$(stat -L -c '%s %Y' -- "$1") || exit
size=${status% *} written=${status#* }
[ "$written" -ge "${NOT_BEFORE:-$written}" ] || exit 6
[ "$written" -le "${NOT_AFTER:-$written}" ] || exit 7
earlier=0
if [ -n "$APPENDED_BY" ]; then
  read -r _ was sum < <(grep -s "^$(stat -L -c %i -- "$1") " ~/.cluster-portal/jobs/"$APPENDED_BY"/.files-before)
  if [[ $was =~ ^[0-9]+$ ]] && [ "$sum" = "$(head -c "$was" -- "$1" | head -c 4096 | cksum)" ]; then
    [ "$size" -gt "$was" ] || { [ "$size" = "$was" ] && [ "$written" -lt "$STARTED" ]; } && earlier=$was
  fi
fi
size=$((size - earlier))
offset=${2:-$((size > $3 ? size - $3 : 0))}
echo "$size $offset"
[ "$offset" -ge "$size" ] || tail -c "+$((earlier + offset + 1))" -- "$1" | head -c "$3"
"""


class NoOutput(Exception):
    """There is nothing to read; the message says why."""


class NotItsOutput(NoOutput):
    """The file is there, and what it holds is not known to be this job's."""

    def __init__(self, message: str, path: str, writer: Job | None = None) -> None:
        super().__init__(message % {"path": path})
        self.path, self.writer = path, writer


@dataclass(frozen=True)
class Chunk:
    path: str
    data: bytes = b""
    offset: int = 0
    size: int = 0
    is_spooled: bool = False
    """Nothing can be read until the job has ended."""
    is_mixed: bool = False
    """Other jobs or tasks write to the same file."""

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")

    @property
    def settled(self) -> int:
        """How many bytes can no longer change on screen. The last line can, as a progress bar's does."""
        lines = self.data.rfind(b"\n") + 1
        if len(self.data) - lines <= MAX_OPEN_LINE_BYTES:
            return lines
        return max(self.data.rfind(b"\r", lines, -1), 0) or len(self.data) - _unfinished(self.data)

    @property
    def as_on_a_terminal(self) -> dict[str, str | int]:
        """The text that stays, the unfinished line, and where that begins, which is where to read on from."""
        done, rest = self.data[: self.settled], self.data[self.settled :]
        # Cut at a carriage return, the line so far is about to be written over.
        done = done[: done.rfind(b"\n") + 1] if rest.startswith(b"\r") else done
        return {"text": on_screen(done), "line": on_screen(rest), "next": self.offset + self.settled}

    @property
    def end(self) -> int:
        return self.offset + len(self.data)


def _unfinished(data: bytes) -> int:
    """How many of the last bytes may be the start of a character or a colour code."""
    return len(UNFINISHED.findall(data[-32:])[0])


def shown_source(job: Job, member: str) -> Job:
    """What a job's page opens on: a task that is running, or after the end one that failed."""
    return output_source(job, member, prefer=FAILED_STATES if job.is_final else [JobState.RUNNING])


def output_source(job: Job, member: str, *, prefer: Sequence[JobState] = ()) -> Job:
    """The member asked for; with none, its first member in a preferred state, its first of all, or the job itself."""
    members = job.children.exclude(kind__in=[JobKind.RANGE, JobKind.RUN]).order_by(Length("member"), "member")
    if member:
        members = members.filter(member=member.replace("\0", ""))
    source = (members.filter(state__in=prefer).first() if prefer else None) or members.first()
    if source is None and member:
        raise NoOutput(_("This job has no array task %(member)s that has started.") % {"member": member})
    return source or job


def read_output(
    job: Job, actor: User, *, stream: str = "stdout", member: str = "", offset: int | None, limit: int = MAX_READ_BYTES
) -> Chunk:
    """Up to `limit` bytes from `offset`, or with None the last ones. Raises NoOutput or ClusterError."""
    if job.login.user != actor:
        raise PermissionDenied
    source = output_source(job, member)
    path = source.stderr_path if stream == "stderr" else source.stdout_path
    nothing_yet = Chunk(path, offset=offset or 0)
    if not (source.output_is_live or source.is_final):
        return replace(nothing_yet, is_spooled=True)
    # Before the job starts, a file of that name is an earlier job's.
    has_run = source.started_at or source.exit_code is not None or source.state == JobState.UNKNOWN
    if not (path and has_run) or source.state == JobState.STARTING or source.signal == NEVER_OPENED:
        if source.is_final:
            raise NoOutput(_("This job left no output that the portal knows of."))
        return nothing_yet

    sharing = sharing_of(source, path)
    if later := sharing.replaced_by:
        writer = later.parent or later
        message = _("A later job has used %(path)s too, so it no longer holds this job's output alone.")
        raise NotItsOutput(message, path, writer if writer.login.user == actor else None)
    argv = bash(READ, path, "" if offset is None else str(offset), str(limit))
    with request_shell(job.cluster, shell_of(job.login)) as shell:
        result = shell.run(Command(argv, env=_bounds(sharing, job, source), login_shell=False, max_bytes=limit))
    if result.status == MISSING and source.state == JobState.RUNNING and appends(source):
        return replace(nothing_yet, is_spooled=True)  # A node that can write there makes the file as the job starts.
    if result.status in (MISSING, TOO_OLD) and not source.is_final:
        return nothing_yet
    if result.status == TOO_OLD:
        raise NotItsOutput(_("%(path)s was last written before this job started, so it is not its output."), path)
    if result.status == TOO_NEW:
        raise NotItsOutput(_("%(path)s has changed since this job ended, so it may not be its output."), path)
    causes = {
        MISSING: _("%(path)s does not exist. It may have been moved or deleted, or never have been written."),
        NOT_A_FILE: _("%(path)s is not a regular file."),
        FORBIDDEN: _("You may not read %(path)s."),
    }
    if result.status in causes:
        raise NoOutput(causes[result.status] % {"path": path})
    if result.status:
        raise CommandFailed(result.message)
    header, _newline, data = result.stdout.partition(b"\n")
    size, start = map(int, header.split())
    return Chunk(path, data, start, max(size, start + len(data)) if data else size, is_mixed=sharing.is_mixed)


def _bounds(sharing: Sharing, job: Job, source: Job) -> dict[str, str]:
    started_at = source.started_at or job.created_at
    moments = {"NOT_BEFORE": sharing.not_before, "NOT_AFTER": sharing.not_after, "STARTED": started_at}
    bounds = {name: str(int(moment.timestamp())) if moment else "" for name, moment in moments.items()}
    return bounds | {"APPENDED_BY": str(job.pk) if job.from_portal and appends(source) else ""}
