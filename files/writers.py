"""Whether a program may be writing to a file. No cluster can say so of its other nodes, so this goes by signs."""

from collections.abc import Collection
from datetime import timedelta

from django.db.models import Q, QuerySet

from clusters.connections import request_shell, shell_of
from clusters.schedulers.values import QUEUED_STATES
from clusters.shell import Command, bash
from files.paths import RemotePath
from files.previews.document import Document
from jobs.models import Job

CLOCKS_DIFFER_BY = timedelta(seconds=5)
# People write these, and jobs do not add to them.
SOURCES = {"sh", "py", "r", "jl", "m", "c", "h", "cc", "cpp", "cu", "f", "f90", "md", "tex", "toml", "yaml", "yml"}
# A descriptor's link has the mode in which it was opened. The links are not followed, since another disk may hang.
OPEN_FOR_WRITING = """
IFS= read -rd '' real < <(readlink -ez -- "$1") &&
  grep -zFxq -e "$real" < <(find /proc/[0-9]*/fd -maxdepth 1 -type l -perm -u+w -printf '%l\\0' 2>/dev/null)
"""


def is_open_for_writing(place: RemotePath) -> bool:
    """As a running job's output, or by one of the person's programs on the login node."""
    if _running_jobs(place).filter(Q(stdout_path=place.path) | Q(stderr_path=place.path)).exists():
        return True
    with request_shell(place.login.cluster, shell_of(place.login)) as shell:
        return shell.run(Command(bash(OPEN_FOR_WRITING, place.path), login_shell=False)).status == 0


def may_be_a_jobs(place: RemotePath, present: Document, stamp: str, own_stamps: Collection[str]) -> bool:
    """It was last written while one of the person's jobs that still runs was running, and not by the editor."""
    if stamp in own_stamps or place.suffix in SOURCES or present.text.startswith("#!"):
        return False
    return _running_jobs(place).filter(started_at__lte=present.entry.changed_at + CLOCKS_DIFFER_BY).exists()


def _running_jobs(place: RemotePath) -> QuerySet[Job]:
    return Job.objects.filter(login=place.login, state__in=QUEUED_STATES, started_at__isnull=False)
