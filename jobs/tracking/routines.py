"""When jobs are tracked: at every poll of the whole queue, and in a quick poll of the portal's own."""

from datetime import datetime
from functools import partial
from operator import attrgetter
from typing import Any

from django.dispatch import receiver
from django.utils import timezone

from clusters.connections import operator_scheduler
from clusters.models import Cluster
from clusters.routines import Rest, request_run, routine
from clusters.schedulers.values import JobReport
from clusters.signals import polled
from clusters.snapshot.privacy import read_queue
from core.turns import rounds
from jobs.models import HAS_PENDING_ACTION, Job
from jobs.submission.services import FOLLOW
from jobs.tracking.actions import carry_out_pending_action
from jobs.tracking.tracker import expectations, search_unconfirmed, track

AT_REST_SECONDS = 60
# For each person in each run, however slowly the cluster answers.
LEAST_ACTIONS = 3


@receiver(polled)
def track_whole_queue(cluster: Cluster, reports: list[JobReport], asked_at: datetime, **kwargs: Any) -> None:
    track(cluster, reports, expectations(cluster.jobs.queued()), asked_at)
    search_unconfirmed(cluster, asked_at)
    if cluster.jobs.queued().filter(HAS_PENDING_ACTION, is_followed=True).exists():
        request_run(cluster, FOLLOW)


@routine(FOLLOW, paced=True)
def follow(cluster: Cluster) -> float | Rest:
    asked_at = timezone.now()
    watched = cluster.jobs.queued().filter(is_followed=True).order_by()
    # In this order, so that no job is expected and not asked for.
    expected, ids = expectations(watched), set(watched.values_list("scheduler_id", flat=True))
    if not ids:
        return AT_REST_SECONDS
    reports = read_queue(cluster, operator_scheduler(cluster), ids)
    # Only a job just matched by owner and token is acted on: its id may have passed to another.
    to_act_on = track(cluster, reports, expected, asked_at)
    return Rest(cluster.follow_seconds, partial(_act_in_turn, cluster, to_act_on))


def _act_in_turn(cluster: Cluster, jobs: list[Job], until: datetime) -> None:
    """What is left when the queue may be read again is for the next run, which also sees who has come since."""
    # A cancellation is repeated until the job has ended, so those that have been tried go last.
    jobs.sort(key=lambda job: (job.cancel_accepted, bool(job.control_error), job.cancel_requested_at or job.created_at))
    for place, heads in enumerate(rounds(jobs, attrgetter("login_id"))):
        if place >= LEAST_ACTIONS and timezone.now() >= until:
            request_run(cluster, FOLLOW)
            break
        for job in heads:
            carry_out_pending_action(job)
