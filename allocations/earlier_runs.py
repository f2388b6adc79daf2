"""What the same work needed before, from which a job's page and the composer suggest a size."""

import time

from django.db.models import Count, F, FloatField, Max, Q
from django.db.models.functions import Cast
from django.db.models.lookups import GreaterThanOrEqual

from allocations.models import Consumer, Run
from clusters.models import Login
from clusters.schedulers.accounting import REQUEUED
from clusters.schedulers.values import JobState
from jobs.composer.next_run.sizing import MEANINGFUL_SECONDS, RAN_OUT, Use, Work

LOOK_BACK_SECONDS = 90 * 86400
# Each of these needed more than it got, or went on from a checkpoint.
CUT_SHORT = (*RAN_OUT, REQUEUED, JobState.PREEMPTED)
TOOK = F("until") - F("started") - F("suspended")


def use_of(login: Login, work: Work) -> Use | None:
    """The most that any of them used. A run that failed or was cancelled says nothing of what the work needs."""
    own = Consumer.objects.filter(cluster=login.cluster_id, user=login.user_id)
    runs = Run.objects.filter(consumer__in=own, until__gte=int(time.time()) - LOOK_BACK_SECONDS, name=work.name)
    runs = runs.filter(nodes=work.nodes, cpus=work.cpus, state__in=(JobState.COMPLETED, *CUT_SHORT))
    runs = runs.filter(Q(gpus=work.gpus) | Q(gpus=None))
    is_long = Q(GreaterThanOrEqual(TOOK, MEANINGFUL_SECONDS))
    found = runs.aggregate(
        count=Count("pk"),
        cut_short=Count("pk", filter=Q(state__in=CUT_SHORT)),
        unsampled=Count("pk", filter=is_long & Q(peak_memory_mib=None)),
        seconds=Max(TOOK),
        busy=Max(Cast("cpu_seconds", FloatField()) / TOOK, filter=is_long, output_field=FloatField()),
        peak=Max("peak_memory_mib"),
        memory=Max("memory_mib"),
    )
    if not (found["count"] and login.is_proven):
        return None
    return Use(
        seconds=found["seconds"],
        time_limit=None,
        busy_cores=found["busy"],
        cpus=work.cpus,
        peak_memory_mib=found["peak"] or 0,
        memory_mib=found["memory"],
        nodes=work.nodes,
        is_whole=not found["cut_short"],
        is_sampled=not found["unsampled"],
        is_one_program=False,
        runs=found["count"],
    )
