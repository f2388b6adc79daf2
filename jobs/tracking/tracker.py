"""Keeps jobs true to the scheduler. No news is not an outcome: what cannot be asked about stays as it is."""

import logging
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import islice
from uuid import UUID

from django.db.models import BigIntegerField, Case, Q, When
from django.utils import timezone

from clusters.connections import operator_scheduler
from clusters.models import Cluster
from clusters.schedulers.values import FINAL_STATES, QUEUED_STATES, JobKind, JobReport, JobState
from clusters.shell import ClusterError
from jobs.models import HAS_PENDING_ACTION, UNSENT_STATES, Job, JobQuerySet, Submission
from jobs.tracking.exit_record import CLOCK_SKEW
from jobs.tracking.matching import BATCH, Family, digest_of, families, is_about, match, of_our_people, token_of
from jobs.tracking.ranges import is_bare, waiting_again, with_range_named
from jobs.tracking.recording import record, record_all
from jobs.tracking.without_history import (
    ask_records,
    completed_from_script,
    has_unrecorded_members,
    record_outcome,
    settle_from_exit_record,
)

logger = logging.getLogger(__name__)

# Accounting runs behind the controller, by minutes when it has been down.
HISTORY_LAG = timedelta(minutes=10)
SEARCH_FOR = timedelta(days=7)


def expectations(jobs: JobQuerySet) -> dict[UUID, int]:
    """For each job, the digest that means no news. It is 0 for one that must be looked at in any case."""
    digest = Case(
        When(HAS_PENDING_ACTION | Q(missing_since__isnull=False), then=0),
        default="digest",
        output_field=BigIntegerField(),
    )
    return dict(jobs.order_by().values_list("pk", digest))


def track(cluster: Cluster, reports: Iterable[JobReport], expected: dict[UUID, int], asked_at: datetime) -> list[Job]:
    """Record a reading of the queue that should have shown `expected`. Returns its jobs that have a pending action.

    Only jobs with news are loaded, a batch at a time, so that a long queue costs little time and memory.
    """
    by_digest, unseen, news = {digest: pk for pk, digest in expected.items()}, set(expected), []
    for family in of_our_people(cluster, reports):
        if pk := by_digest.get(digest_of(family)):
            unseen.discard(pk)
        else:
            news.append(family)
    with_actions, history_answers = [], True
    while news or unseen:
        batch, news = news[:BATCH], news[BATCH:]
        last_chance = [] if news else list(islice(unseen, BATCH))
        shown, incomplete = _record_batch(cluster, batch, asked_at)
        if history_answers:  # Or each batch would wait for it in vain.
            history_answers = _look_up(cluster, _missing(last_chance, shown, asked_at), incomplete, asked_at)
        unseen.difference_update(last_chance, (job.pk for job in shown))
        with_actions += [job for job in shown if job.has_pending_action]
    return with_actions


def _record_batch(cluster: Cluster, batch: list[Family], asked_at: datetime) -> tuple[list[Job], dict[Job, Family]]:
    """Returns the batch's jobs, and those of them that cannot be recorded from the queue alone."""
    in_queue = dict(match(cluster, batch))
    has_gaps = _has_gaps if cluster.keeps_history else has_unrecorded_members
    incomplete = {job: family for job, family in in_queue.items() if has_gaps(job, family)}
    if back := [job.pk for job in in_queue if job.missing_since]:
        Job.objects.filter(pk__in=back).update(missing_since=None)
    record_all(((job, family) for job, family in in_queue.items() if job not in incomplete), asked_at)
    return list(in_queue), incomplete


def _missing(expected: list[UUID], shown: list[Job], asked_at: datetime) -> list[Job]:
    jobs = Job.objects.filter(pk__in=set(expected) - {job.pk for job in shown})
    return [
        job
        for job in jobs.select_related("submission").defer("submission__script")
        if job.state in QUEUED_STATES and not (job.known_at and job.known_at > asked_at)
    ]


def _look_up(cluster: Cluster, missing: list[Job], incomplete: dict[Job, Family], asked_at: datetime) -> bool:
    """False if the cluster was asked and did not answer."""
    try:
        if missing or incomplete:
            (_ask_history if cluster.keeps_history else ask_records)(cluster, missing, incomplete, asked_at)
    except ClusterError as error:
        logger.warning("The history of %s could not be read: %s", cluster.slug, error)
        return False
    return True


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
                record(job, completed_from_script(job, family), asked_at)
    for job in cluster.jobs.filter(state=JobState.UNCONFIRMED, created_at__lt=asked_at - SEARCH_FOR):
        Submission.objects.filter(job=job).update(due_at=None)
        record_outcome(job, JobState.UNKNOWN)


def search_unsent(cluster: Cluster) -> None:
    """After a restore: a job that was unsent at the backup may have been sent since. Raises ClusterError."""
    if not (jobs := list(cluster.jobs.filter(state__in=UNSENT_STATES))):
        return
    scheduler, asked_at = operator_scheduler(cluster), timezone.now()
    found = families(scheduler.queue())
    if cluster.keeps_history:
        since = min(job.created_at for job in jobs) - CLOCK_SKEW
        found += families(scheduler.history_of({job.owner for job in jobs}, since))
    by_token = {token_of(family): family for family in reversed(found)}
    for job in jobs:
        if (family := by_token.get(job.pk)) and is_about(family, job):
            record(job, completed_from_script(job, family), asked_at)


def _has_gaps(job: Job, family: Family) -> bool:
    """An array's members leave the queue one by one, perhaps unseen. Its outcome needs them all."""
    if job.is_final or all(report.kind is JobKind.JOB for report in with_range_named(job, family)):
        return False
    if all(report.state in FINAL_STATES for report in family):
        return True
    unfinished = job.children.filter(state__in=QUEUED_STATES).exclude(kind=JobKind.RANGE)
    return not job._state.adding and bool(_left_the_queue(set(unfinished.values_list("member", flat=True)), family))


def _left_the_queue(members: set[str], family: Family) -> set[str]:
    return members - {report.member for report in family} - waiting_again(members, family)


def _ask_history(cluster: Cluster, missing: list[Job], incomplete: dict[Job, Family], asked_at: datetime) -> None:
    scheduler = operator_scheduler(cluster)
    if missing and not scheduler.installation().keeps_history:  # It has just been turned off.
        Cluster.objects.filter(pk=cluster.pk).update(keeps_history=False)
        return
    ids = {job.scheduler_id for job in missing} | {family[0].job_id for family in incomplete.values()}
    past = {family[0].job_id: family for family in families(scheduler.history(ids))}

    for job, family in incomplete.items():
        earlier = past.get(family[0].job_id, [])
        gone = _left_the_queue({r.member for r in earlier if r.kind in (JobKind.TASK, JobKind.COMPONENT)}, family)
        forgotten = [report for report in earlier if report.member in gone]
        ended = [report for report in forgotten if report.state in FINAL_STATES]
        # History that still shows a forgotten member as running is behind; the next poll asks again.
        if len(ended) == len(forgotten):
            record(job, _with_range_from(earlier, family) + completed_from_script(job, ended), asked_at)

    for job in missing:
        family = past.get(job.scheduler_id, [])
        if family and is_about(family, job) and all(report.state in FINAL_STATES for report in family):
            record(job, completed_from_script(job, family), asked_at)
        if not job.is_final and not job.missing_since:
            Job.objects.filter(pk=job.pk).update(missing_since=timezone.now())
        elif not job.is_final and job.missing_since and timezone.now() - job.missing_since >= HISTORY_LAG:
            settle_from_exit_record(job)


def _with_range_from(history: Family, family: Family) -> Family:
    """The history has the indices of a cancelled range, which the queue may have dropped."""
    named = next((r for r in history if r.kind is JobKind.RANGE and r.state is JobState.CANCELLED), None)
    return [named if named and is_bare(report) else report for report in family]
