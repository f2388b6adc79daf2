"""Adds the cores and GPUs that jobs held to the usage table, day by day, and reads what ended jobs really used."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from clusters.connections import operator_scheduler
from clusters.models import Cluster
from clusters.routines import routine
from clusters.schedulers.values import FINAL_STATES, JobState
from core.turns import first_in_turn
from jobs.models import Job, Usage
from jobs.tracking.runs import read_outcomes

COUNT = "count"
PAUSE_SECONDS = 10
BATCH = 200
RUNNING_EVERY = timedelta(minutes=5)
# Accounting has a job's steps a few seconds after its end. Much later, the id may be another job's.
MEASURE_AFTER, MEASURE_WITHIN = timedelta(seconds=6), timedelta(days=1)


@routine(COUNT)
def count_and_measure(cluster: Cluster) -> float:
    is_behind = _count(cluster) == BATCH
    return 0 if _measure(cluster) == BATCH or is_behind else PAUSE_SECONDS


def _count(cluster: Cluster) -> int:
    """A running job is counted only as far as the last good poll, after which it may have ended."""
    seen_at = cluster.last_poll.succeeded_at or timezone.now() - timedelta(days=36500)
    is_due = Q(counted_until__lt=seen_at - RUNNING_EVERY) | Q(
        counted_until=None, started_at__lt=seen_at - RUNNING_EVERY
    )
    due = cluster.jobs.filter(Q(state__in=FINAL_STATES) | (is_due & Q(state=JobState.RUNNING)), is_counted=False)
    projects = dict(cluster.project_partitions.values_list("name", "project_id"))
    with transaction.atomic():
        batch = due.filter(pk__in=first_in_turn(due, BATCH, whose="login", since="created_at").values("pk"))
        jobs = list(batch.select_related("login__user").select_for_update(of=["self"]).order_by())
        for job in jobs:
            end = _end(job) if job.is_final else seen_at
            # A whole array has no cores of its own.
            if job.started_at and end and job.cpus:
                counted_until = max(job.started_at, job.counted_until or job.started_at)
                for day, seconds in _by_day(counted_until, end):
                    _add(job, day, seconds, projects.get(job.partition))
                # While the history is behind or down, a job that has ended still passes for running.
                for day, seconds in _by_day(max(end, job.started_at), counted_until):
                    _add(job, day, -seconds, projects.get(job.partition))
            Job.objects.filter(pk=job.pk).update(counted_until=end, is_counted=job.is_final)
    return len(jobs)


def _end(job: Job) -> datetime | None:
    """Without the scheduler's word, `ended_at` may be only when the portal missed it, days later after an outage.

    The time for which it was suspended is taken off its end.
    """
    if not (job.started_at and job.ended_at):
        return job.ended_at
    seconds = job.seconds_used or 0
    if job.time_limit and not job.raw_state:
        return job.started_at + timedelta(seconds=min(seconds, job.time_limit))
    return job.ended_at - timedelta(seconds=job.suspended_seconds)


def _by_day(start: datetime, end: datetime) -> Iterator[tuple[date, int]]:
    zone = timezone.get_default_timezone()
    while start < end:
        day = start.astimezone(zone).date()
        until = min(end, datetime.combine(day + timedelta(days=1), time(), zone))
        yield day, int(until.timestamp()) - int(start.timestamp())
        start = until


def _add(job: Job, day: date, seconds: int, project_id: int | None) -> None:
    user = job.login.user
    row, _is_new = Usage.objects.get_or_create(
        day=day,
        cluster_id=job.cluster_id,
        partition=job.partition,
        user=user,
        defaults={"supervisor_id": user.supervisor_id, "project_id": project_id},
    )
    Usage.objects.filter(pk=row.pk).update(
        core_seconds=F("core_seconds") + seconds * (job.cpus or 0),
        gpu_seconds=F("gpu_seconds") + seconds * (job.gpus or 0),
    )


def _measure(cluster: Cluster) -> int:
    now = timezone.now()
    ended = cluster.jobs.filter(is_measured=False, parent=None, state__in=FINAL_STATES)
    jobs = list(
        first_in_turn(ended.exclude(ended_at__gt=now - MEASURE_AFTER), BATCH, whose="login", since="created_at")
    )
    recent = [job for job in jobs if job.scheduler_id and job.ended_at and job.ended_at > now - MEASURE_WITHIN]
    read_outcomes(cluster, recent)
    ids = {job.scheduler_id for job in recent if job.started_at}
    used = operator_scheduler(cluster).consumption(ids) if ids and cluster.keeps_history else {}
    with transaction.atomic():
        for part in (part for job in recent for part in job.members() or [job]):
            if own := used.get(part.scheduler_id):
                Job.objects.filter(pk=part.pk).update(cpu_seconds=own.cpu_seconds, peak_memory_mib=own.peak_memory_mib)
        Job.objects.filter(pk__in=[job.pk for job in jobs]).update(is_measured=True)
    return len(jobs)
