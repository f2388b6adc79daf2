"""When jobs are tracked: at every poll of the whole queue, and in a quick poll of the portal's own."""

from datetime import datetime
from typing import Any

from django.dispatch import receiver
from django.utils import timezone

from clusters.connections import operator_scheduler
from clusters.models import Cluster
from clusters.routines import request_run, routine
from clusters.schedulers.values import JobReport
from clusters.signals import polled
from jobs.actions import carry_out_pending_action
from jobs.models import HAS_WISH
from jobs.submission import FOLLOW
from jobs.tracking import expectations, search_unconfirmed, track

AT_REST_SECONDS = 60


@receiver(polled)
def track_whole_queue(cluster: Cluster, reports: list[JobReport], asked_at: datetime, **kwargs: Any) -> None:
    track(cluster, reports, expectations(cluster.jobs.queued()), asked_at)
    search_unconfirmed(cluster, asked_at)
    if cluster.jobs.queued().filter(HAS_WISH, is_followed=True).exists():
        request_run(cluster, FOLLOW)


@routine(FOLLOW, paced=True)
def follow(cluster: Cluster) -> float:
    asked_at = timezone.now()
    watched = cluster.jobs.queued().filter(is_followed=True).order_by()
    # In this order, so that no job is expected and not asked for.
    expected, ids = expectations(watched), set(watched.values_list("scheduler_id", flat=True))
    if not ids:
        return AT_REST_SECONDS
    reports = operator_scheduler(cluster).queue(ids)
    # Only a job just matched by owner and token is acted on: its id may have passed to another.
    for job in track(cluster, reports, expected, asked_at):
        carry_out_pending_action(job)
    return cluster.follow_seconds
