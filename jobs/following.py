"""When jobs are tracked: at every poll of the whole queue, and in a quick poll of the portal's own."""

from datetime import datetime
from typing import Any

from django.db.models import Q
from django.dispatch import receiver
from django.utils import timezone

from clusters.connections import operator_scheduler, scheduler_of
from clusters.models import Cluster
from clusters.routines import request_run, routine
from clusters.schedulers.values import JobReport
from clusters.shell import ClusterError
from clusters.signals import polled
from jobs.models import Job, JobQuerySet
from jobs.submission import FOLLOW
from jobs.tracking import search_unconfirmed, track

AT_REST_SECONDS = 60


@receiver(polled)
def track_whole_queue(cluster: Cluster, reports: list[JobReport], asked_at: datetime, **kwargs: Any) -> None:
    track(cluster, reports, _queued(cluster), asked_at)
    search_unconfirmed(cluster, asked_at)
    if _queued(cluster).exclude(cancel_requested_at=None).exists():
        request_run(cluster, FOLLOW)


@routine(FOLLOW)
def follow(cluster: Cluster) -> float:
    asked_at = timezone.now()
    watched = list(_queued(cluster).filter(Q(submission__isnull=False) | Q(cancel_requested_at__isnull=False)))
    if not watched:
        return AT_REST_SECONDS
    reports = operator_scheduler(cluster).queue({job.scheduler_id for job in watched})
    # Only a job just matched by owner and token is cancelled: its id may have passed to another.
    for job in track(cluster, reports, watched, asked_at):
        if job.cancel_requested_at and not job.is_final:
            _cancel(job)
    return cluster.follow_seconds


def _queued(cluster: Cluster) -> JobQuerySet:
    return Job.objects.queued().filter(cluster=cluster).select_related("submission").defer("submission__script")


def _cancel(job: Job) -> None:
    try:
        scheduler_of(job.login).cancel(job.scheduler_id)
    except ClusterError as error:
        Job.objects.filter(pk=job.pk).update(cancel_error=str(error))
