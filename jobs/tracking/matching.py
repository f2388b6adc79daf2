"""Decides which job a scheduler's report is about. An id is not enough: schedulers reuse them."""

from collections import defaultdict
from collections.abc import Iterable
from hashlib import blake2b
from uuid import UUID

from django.db.models import Q

from clusters.models import Cluster, Login
from clusters.schedulers.values import FINAL_STATES, JobReport, JobState
from jobs.models import Job
from jobs.submission.receipts import job_in

BATCH = 500

Family = list[JobReport]
"""The reports that share a job id: one, or the members of an array or a heterogeneous job."""


def families(reports: Iterable[JobReport]) -> list[Family]:
    grouped: dict[tuple[str, str], Family] = defaultdict(list)
    for report in reports:
        grouped[report.job_id, report.owner].append(report)
    return list(grouped.values())


def token_of(family: Family) -> UUID | None:
    return next(filter(None, (job_in(report.command) for report in family)), None)


def is_about(family: Family, job: Job) -> bool:
    first = family[0]
    if first.owner != job.owner or job.scheduler_id not in ("", first.job_id):
        return False
    if job.from_portal:
        return token_of(family) == job.pk
    # A requeue changes the submit time, so for a job that is over a later one means another job.
    submitted_at = min(filter(None, (report.submitted_at for report in family)), default=None)
    requeued = any(report.restarts for report in family)
    if job.is_final:
        return requeued or submitted_at is None or submitted_at <= (job.ended_at or job.created_at)
    return not (submitted_at and job.submitted_at and submitted_at < job.submitted_at)


def digest_of(family: Family) -> int:
    return int.from_bytes(blake2b(repr(family).encode(), digest_size=7).digest())


def of_our_people(cluster: Cluster, reports: Iterable[JobReport]) -> list[Family]:
    names = set() if cluster.is_shared else set(cluster.logins.values_list("name", flat=True))
    return [family for family in families(reports) if family[0].owner in names or token_of(family)]


def match(cluster: Cluster, batch: list[Family]) -> list[tuple[Job, Family]]:
    """Pairs each family in the queue with its job. One from a shell gets a new, unsaved Job."""
    owners = set() if cluster.is_shared else {family[0].owner for family in batch}
    logins = {login.name: login for login in cluster.logins.filter(name__in=owners) if login.exists and login.is_proven}
    ids, tokens = [family[0].job_id for family in batch], [token_of(family) for family in batch]
    jobs = cluster.jobs.filter(Q(scheduler_id__in=ids) | Q(pk__in=tokens), parent=None)
    by_key: dict[object, list[Job]] = defaultdict(list)
    for job in jobs.select_related("submission").defer("submission__script"):
        by_key[job.pk if job.from_portal else job.scheduler_id].append(job)
    return [
        (chosen, family)
        for family, token in zip(batch, tokens, strict=True)
        if (chosen := _choose(family, by_key[token] + by_key[family[0].job_id], logins.get(family[0].owner)))
    ]


def _choose(family: Family, candidates: list[Job], login: Login | None) -> Job | None:
    first = family[0]
    for job in candidates:
        if not is_about(family, job):
            continue
        if job.state == JobState.SUBMITTING:
            return None  # Its sender has the receipt, and is about to say so.
        if job.scheduler_id or not job.is_final or job.state == JobState.UNKNOWN:
            if job.from_portal or job.command == first.command:
                return job
        elif first.state in FINAL_STATES and not first.started_at:
            return None  # Slurm keeps a failed record of some of the jobs that it refuses.
    return (
        Job(cluster=login.cluster, login=login, owner=first.owner, scheduler_id=first.job_id, command=first.command)
        if login
        else None
    )
