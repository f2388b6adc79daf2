"""The one poll of each cluster that every status page reads."""

import re
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from django.db import models, transaction
from django.utils import timezone

from clusters.connections import operator_scheduler
from clusters.models import Cluster, Grant, Node, Partition, QueueEntry, Routine
from clusters.routines import request_run, routine
from clusters.schedulers.values import QUEUED_STATES, JobReport
from clusters.signals import polled

QUEUE_FIELDS = [
    field.name for field in QueueEntry._meta.fields if field.name not in ("id", "cluster", "scheduler_id", "number")
]
BATCH = 500


@routine(Routine.POLL)
def poll(cluster: Cluster) -> float:
    """Everything is read before anything is written: a poll that fails changes nothing."""
    scheduler, asked_at = operator_scheduler(cluster), timezone.now()
    reports, nodes, partitions = scheduler.queue(), scheduler.nodes(), scheduler.partitions()
    with transaction.atomic():
        _mirror(cluster, Partition, "name", map(asdict, partitions))
        _mirror(cluster, Node, "name", map(asdict, nodes))
        _mirror(cluster, QueueEntry, "scheduler_id", (_queue_row(r) for r in reports if r.state in QUEUED_STATES))
    polled.send(Cluster, cluster=cluster, reports=reports, asked_at=asked_at)
    _finish_revocations(cluster)
    return cluster.poll_seconds


def _queue_row(report: JobReport) -> dict[str, Any]:
    number = int(re.split(r"\D", report.id)[0])
    return {"scheduler_id": report.id, "number": number} | {name: getattr(report, name) for name in QUEUE_FIELDS}


def _mirror(cluster: Cluster, model: type[models.Model], key: str, rows: Iterable[dict[str, Any]]) -> None:
    """Make the cluster's rows equal to `rows`, writing only those that differ."""
    table = model._default_manager
    stored = {row[key]: row for row in table.filter(cluster=cluster).values()}
    fresh = {row[key]: row for row in rows}
    outdated = [row["id"] for name, row in stored.items() if name not in fresh or _differs(fresh[name], row)]
    for start in range(0, len(outdated), BATCH):
        table.filter(pk__in=outdated[start : start + BATCH]).delete()
    changed = (row for name, row in fresh.items() if name not in stored or _differs(row, stored[name]))
    table.bulk_create((model(cluster=cluster, **row) for row in changed), BATCH)


def _differs(fresh: dict[str, Any], stored: dict[str, Any]) -> bool:
    return any(stored[name] != value for name, value in fresh.items())


def _finish_revocations(cluster: Cluster) -> None:
    """A blocked association can be deleted as soon as its last job has left the queue."""
    jobs = cluster.queue.filter(owner=models.OuterRef("login__name"), account=models.OuterRef("account"))
    if Grant.objects.filter(~models.Exists(jobs), login__cluster=cluster, state=Grant.State.BLOCKED).exists():
        request_run(cluster, Routine.ACCESS)
