"""Whose output a file holds. A name such as train.log is used by one job after another, and each writes over it."""

import posixpath
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import PurePosixPath

from django.db.models import Q

from clusters.schedulers.values import JobKind, JobState
from jobs.models import Job
from jobs.tracking.exit_record import CLOCK_SKEW

# The signal that Slurm reports for a job whose output file it could not open.
NEVER_OPENED = 53
LEAST_SKEW = timedelta(seconds=5)
APPENDS = re.compile(r"--open-mode[= ]+[\"']?a", re.IGNORECASE)


@dataclass(frozen=True)
class Sharing:
    replaced_by: Job | None = None
    """A job that opened the file after this one did."""
    is_mixed: bool = False
    """The file has this job's output among that of others."""
    not_before: datetime | None = None
    not_after: datetime | None = None
    """A file that was last written outside these times is not as the job left it."""


def sharing_of(source: Job, path: str) -> Sharing:
    """For a job, task or component, from the other jobs that the portal knows."""
    whole, start = source.parent or source, source.started_at or source.submitted_at or source.created_at
    siblings = whole.children.filter(_names(path), kind=JobKind.TASK).exclude(pk=source.pk)
    has_sibling = source.kind == JobKind.TASK and siblings.filter(started_at__isnull=False).exists()
    if _is_named_for(whole, path) or path.startswith("/dev/"):
        return Sharing(is_mixed=has_sibling)
    # Where the portal sent a job that appends, it knows what the file held then, and no more.
    since = min(whole.created_at, start) if appends(source) else start
    others = _other_writers(whole, path, since - CLOCK_SKEW)
    later = [other for other in others if _turn(other, start) > _turn(source, start)]
    overlaps = source.output_is_live and any(not other.ended_at or other.ended_at > since for other in others)
    script = whole.submission.script if whole.from_portal else whole.command
    # A file server's clock may be out. Less is allowed for that when another job has only just written.
    return Sharing(
        replaced_by=max(later, key=lambda other: _turn(other, start), default=None),
        is_mixed=has_sibling or overlaps or bool(APPENDS.search(script)) or _may_follow_another(source, path),
        not_before=start - (LEAST_SKEW if others else CLOCK_SKEW),
        not_after=whole.ended_at + CLOCK_SKEW if whole.ended_at else None,
    )


def appends(source: Job) -> bool:
    return source.output_is_live and source.cluster.dialect.appends_live_output


def _may_follow_another(source: Job, path: str) -> bool:
    whole = source.parent or source
    number = re.split(r"\D", whole.scheduler_id)[0]
    return appends(source) and not whole.from_portal and number not in re.findall(r"\d+", posixpath.basename(path))


def _names(path: str) -> Q:
    return Q(stdout_path=path) | Q(stderr_path=path)


def _is_named_for(job: Job, path: str) -> bool:
    """Most files have their job's id in their name, which saves the search. A short one could be there by chance."""
    number = re.split(r"\D", job.scheduler_id)[0]
    return len(number) > 3 and number in re.findall(r"\d+", posixpath.basename(path))


def _other_writers(job: Job, path: str, since: datetime) -> list[Job]:
    """Anyone's, since a folder may be a group's. Only the last part is searched for: a/./b is a/b."""
    name = posixpath.basename(path)
    alike = (
        Job.objects.filter(Q(stdout_path__endswith=name) | Q(stderr_path__endswith=name), started_at__isnull=False)
        .exclude(Q(pk=job.pk) | Q(parent=job) | Q(signal=NEVER_OPENED))
        .filter(Q() if posixpath.isabs(path) else Q(owner=job.owner))
        .order_by()
    )
    running = alike.filter(state__in=(JobState.RUNNING, JobState.SUSPENDED), output_is_live=True)
    return [
        other
        for other in (*alike.filter(ended_at__gte=since), *running)
        if other.cluster_id == job.cluster_id
        and PurePosixPath(path) in (PurePosixPath(other.stdout_path), PurePosixPath(other.stderr_path))
    ]


def _turn(job: Job, otherwise: datetime) -> tuple[datetime, int, str]:
    """Orders jobs by when they opened the file. Output that is kept on the node replaces it as the job ends."""
    opened_at = job.started_at if job.output_is_live else job.ended_at
    number = re.split(r"\D", job.scheduler_id)[0]
    return opened_at or otherwise, len(number), number
