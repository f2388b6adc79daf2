"""Reads what jobs really used, once they have ended."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from clusters.connections import operator_scheduler
from clusters.models import Cluster
from clusters.routines import routine
from clusters.schedulers.values import FINAL_STATES
from core.turns import first_in_turn
from jobs.models import Job
from jobs.tracking.runs import read_outcomes

COUNT = "count"
PAUSE_SECONDS = 10
BATCH = 200
# Accounting has a job's steps a few seconds after its end. Much later, the id may be another job's.
MEASURE_AFTER, MEASURE_WITHIN = timedelta(seconds=6), timedelta(days=1)


@routine(COUNT)
def measure_jobs(cluster: Cluster) -> float:
    return 0 if _measure(cluster) == BATCH else PAUSE_SECONDS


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
