"""Keeps jobs true to the scheduler. No news is not an outcome: what cannot be asked about stays as it is."""

import logging
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from clusters.connections import operator_scheduler
from clusters.models import Cluster
from clusters.schedulers.values import FINAL_STATES, QUEUED_STATES, JobKind, JobReport, JobState
from clusters.shell import ClusterError
from jobs import exit_record
from jobs.matching import Family, families, is_about, match
from jobs.models import Job, Submission
from jobs.recording import record

logger = logging.getLogger(__name__)

# Accounting runs behind the controller, by minutes when it has been down.
HISTORY_LAG = timedelta(minutes=10)
SEARCH_FOR = timedelta(days=7)
CLOCK_SKEW = timedelta(minutes=10)


def track(cluster: Cluster, reports: Iterable[JobReport], expected: Iterable[Job], asked_at: datetime) -> set[Job]:
    """Record a reading of the queue that should have shown `expected`. Returns the jobs that it did show."""
    in_queue = dict(match(cluster, reports))
    incomplete = {job: family for job, family in in_queue.items() if cluster.keeps_history and _has_gaps(job, family)}
    missing = [job for job in expected if job not in in_queue and not (job.known_at and job.known_at > asked_at)]
    for job, family in in_queue.items():
        if job.missing_since:
            Job.objects.filter(pk=job.pk).update(missing_since=None)
        if job not in incomplete:
            record(job, family, asked_at)
    if missing or incomplete:
        try:
            _ask_history(cluster, missing, incomplete, asked_at)
        except ClusterError as error:
            logger.warning("The history of %s could not be read: %s", cluster.slug, error)
    return set(in_queue)


def search_unconfirmed(cluster: Cluster, asked_at: datetime) -> None:
    """Look in the history for jobs whose reply was lost and which the queue does not show."""
    jobs = list(cluster.jobs.filter(state=JobState.UNCONFIRMED))
    if jobs and cluster.keeps_history:
        since = min(job.created_at for job in jobs) - CLOCK_SKEW
        try:
            past = families(operator_scheduler(cluster).history_of({job.owner for job in jobs}, since))
        except ClusterError as error:
            logger.warning("The history of %s could not be searched: %s", cluster.slug, error)
            return
        for job in jobs:
            if family := next((family for family in past if is_about(family, job)), None):
                record(job, _with_output_paths(job, family), asked_at)
    for job in cluster.jobs.filter(state=JobState.UNCONFIRMED, created_at__lt=asked_at - SEARCH_FOR):
        Submission.objects.filter(job=job).update(due_at=None)
        _conclude(job, JobState.UNKNOWN)


def _has_gaps(job: Job, family: Family) -> bool:
    """An array's members leave the queue one by one, perhaps unseen. Its outcome needs them all."""
    if family[0].kind is JobKind.JOB or job.is_final:
        return False
    if all(report.state in FINAL_STATES for report in family):
        return True
    reported = {report.member for report in family}
    unfinished = job.children.filter(state__in=QUEUED_STATES).exclude(kind=JobKind.RANGE)
    return not job._state.adding and not reported.issuperset(unfinished.values_list("member", flat=True))


def _ask_history(cluster: Cluster, missing: list[Job], incomplete: dict[Job, Family], asked_at: datetime) -> None:
    past: dict[str, Family] = {}
    if cluster.keeps_history:
        ids = {job.scheduler_id for job in missing} | {family[0].job_id for family in incomplete.values()}
        past = {family[0].job_id: family for family in families(operator_scheduler(cluster).history(ids))}

    for job, family in incomplete.items():
        reported, earlier = {report.member for report in family}, past.get(family[0].job_id, [])
        forgotten = [r for r in earlier if r.member not in reported and r.kind in (JobKind.TASK, JobKind.COMPONENT)]
        ended = [report for report in forgotten if report.state in FINAL_STATES]
        # History that still shows a forgotten member as running is behind; the next poll asks again.
        if len(ended) == len(forgotten):
            record(job, family + _with_output_paths(job, ended), asked_at)

    for job in missing:
        family = past.get(job.scheduler_id, [])
        if family and is_about(family, job) and all(report.state in FINAL_STATES for report in family):
            record(job, _with_output_paths(job, family), asked_at)
        if not job.is_final:
            _wait_or_give_up(job)


def _with_output_paths(job: Job, family: Family) -> Family:
    if not job.from_portal or job.stdout_path:
        return family
    return [job.cluster.dialect.with_output_paths(report, job.submission.script) for report in family]


def _wait_or_give_up(job: Job) -> None:
    """Neither the queue nor the history has the job's end. That leaves its own exit record."""
    if job.cluster.keeps_history:
        if not job.missing_since:
            Job.objects.filter(pk=job.pk).update(missing_since=timezone.now())
        if not job.missing_since or timezone.now() - job.missing_since < HISTORY_LAG:
            return
    try:
        # The members of an array have ids of their own, and so the whole has no one record.
        ending = exit_record.read(job) if job.from_portal and not job.members() else None
    except ClusterError as error:
        logger.warning("The exit record of job %s could not be read: %s", job.pk, error)
        return
    if ending is None:
        _conclude(job, JobState.UNKNOWN)
    elif ending[0] is None:
        _conclude(job, JobState.CANCELLED if job.cancel_requested_at else JobState.UNKNOWN, ended_at=ending[1])
    else:
        _conclude(job, JobState.FAILED if ending[0] else JobState.COMPLETED, exit_code=ending[0], ended_at=ending[1])


@transaction.atomic
def _conclude(job: Job, state: JobState, **fields: object) -> None:
    ending = {"state": state, "raw_state": "", "reason": "", "ended_at": timezone.now(), **fields}
    if Job.objects.filter(pk=job.pk, state=job.state, known_at=job.known_at).update(**ending):
        job.children.filter(state__in=QUEUED_STATES).update(state=JobState.UNKNOWN, reason="")
