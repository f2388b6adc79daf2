"""The one poll of each cluster that every status page reads."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from hashlib import blake2b
from operator import attrgetter
from statistics import fmean
from typing import Any
from uuid import uuid4

from django.db import models, transaction
from django.utils import timezone

from clusters.connections import operator_scheduler, operator_shell
from clusters.models import Cluster, Grant, Node, Partition, QueueEntry, Routine
from clusters.routines import request_run, routine
from clusters.schedulers import detect, indices
from clusters.schedulers.protocol import Scheduler
from clusters.schedulers.values import (
    QUEUED_STATES,
    WAITING_STATES,
    JobKind,
    JobReport,
    JobState,
    NodeReport,
    PartitionReport,
)
from clusters.signals import polled
from clusters.snapshot.privacy import read_queue
from clusters.snapshot.unlisted_nodes import read_unlisted
from clusters.snapshot.whole_nodes import as_held

OWN_FIELDS = ("id", "cluster", "scheduler_id", "number", "is_listed", "members", "digest", "ends_by")
QUEUE_FIELDS = [field.name for field in QueueEntry._meta.fields if field.name not in OWN_FIELDS]
BATCH = 500


@routine(Routine.POLL, paced=True)
def poll(cluster: Cluster) -> float:
    """Everything is read before anything is written: a poll that fails changes nothing."""
    if cluster.detects_scheduler:
        _detect_scheduler(cluster)
    scheduler, asked_at = operator_scheduler(cluster), timezone.now()
    reports, nodes, partitions = _read(cluster, scheduler)
    nodes += read_unlisted(cluster, scheduler, partitions, nodes)
    partitions = scheduler.with_use(partitions, reports)
    for_cloud = cluster.preemptible_partitions
    partitions = [replace(part, is_preemptible=True) if part.name in for_cloud else part for part in partitions]
    is_first = cluster.snapshot_id is None
    store(cluster, reports, nodes, partitions)
    polled.send(Cluster, cluster=cluster, reports=reports, asked_at=asked_at)
    _finish_revocations(cluster)
    if is_first:
        request_run(cluster, Routine.OPEN)
    return cluster.poll_seconds


def store(
    cluster: Cluster, reports: list[JobReport], nodes: list[NodeReport], partitions: list[PartitionReport]
) -> None:
    by_name = {node.name: node for node in nodes}
    queued = [as_held(cluster, report, by_name) for report in reports if report.state in QUEUED_STATES]
    leaders = _leaders(queued)
    counts = _counts(queued, leaders) | _waits(queued)
    with transaction.atomic():
        _mirror(cluster, Partition, "name", map(_partition_row, partitions))
        _mirror(cluster, Node, "name", map(asdict, nodes))
        _mirror_queue(cluster, queued, leaders)
        cluster.queue_counts, cluster.snapshot_id = counts, uuid4()
        cluster.save(update_fields=["queue_counts", "snapshot_id"])


def _partition_row(report: PartitionReport) -> dict[str, Any]:
    return {name: value for name, value in asdict(report).items() if name != "node_list"}


def _read(cluster: Cluster, scheduler: Scheduler) -> tuple[list[JobReport], list[NodeReport], list[PartitionReport]]:
    """The first goes alone, so that a refused login is tried once, and what PBS's readings share is read once."""
    partitions = scheduler.partitions()
    with ThreadPoolExecutor(1) as thread:
        nodes = thread.submit(scheduler.nodes)
        return read_queue(cluster, scheduler), nodes.result(), partitions


def _detect_scheduler(cluster: Cluster) -> None:
    cluster.scheduler = detect(operator_shell(cluster))
    Cluster.objects.filter(pk=cluster.pk).update(scheduler=cluster.scheduler, detects_scheduler=False)
    for name in (Routine.ACCESS, Routine.CATALOG):
        request_run(cluster, name)


def _size(report: JobReport) -> int:
    return sum(map(len, indices.runs(report.member))) if report.kind is JobKind.RANGE else 1


def _leaders(queued: list[JobReport]) -> dict[str, dict[str, int]]:
    """For the member that stands for each array or heterogeneous job, how many members are in each state."""
    groups = defaultdict(list)
    for report in queued:
        if report.kind is not JobKind.JOB:
            groups[report.job_id].append(report)
    leaders = {}
    for group in groups.values():
        group.sort(key=lambda report: (QUEUED_STATES.index(report.state), len(report.id), report.id))
        tally = leaders[group[0].id] = Counter[str]()
        for report in group:
            tally[report.state.value] += _size(report)
    return {leader: dict(tally) for leader, tally in leaders.items()}


def _counts(queued: list[JobReport], leaders: dict[str, dict[str, int]]) -> dict[str, Any]:
    """Running and waiting, in each partition and under "" in all. A waiting job may name several partitions."""
    tally = Counter[tuple[str, bool]]()
    for report in queued:
        tally[report.partition, report.state in WAITING_STATES] += _size(report)
    places: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    for (partitions, is_waiting), count in tally.items():
        for name in ("", *partitions.split(",")):
            places[name][is_waiting] += count
    return {"places": dict(places), "listed": len(leaders) + sum(report.kind is JobKind.JOB for report in queued)}


def _waits(queued: list[JobReport]) -> dict[str, float]:
    """Since when the oldest job has waited, and how long those did that began to run in the last day."""
    lately = timezone.now() - timedelta(days=1)
    waiting = [job.submitted_at for job in queued if job.state is JobState.PENDING and job.submitted_at]
    waited = [
        (job.started_at - job.submitted_at).total_seconds()
        for job in queued
        if job.state is JobState.RUNNING and job.submitted_at and job.started_at and job.started_at >= lately
    ]
    return {"waiting_since": min(waiting).timestamp() if waiting else 0, "mean_wait_seconds": fmean(waited or [0])}


def _mirror_queue(cluster: Cluster, queued: list[JobReport], leaders: dict[str, dict[str, int]]) -> None:
    values_of, stored = attrgetter(*QUEUE_FIELDS), dict(cluster.queue.order_by().values_list("digest", "pk"))
    new = []
    for report in queued:
        values, members = values_of(report), leaders.get(report.id)
        pause = report.suspended_seconds or ""
        digest = int.from_bytes(blake2b(f"{report.id}{values}{members}{pause}".encode(), digest_size=7).digest())
        if stored.pop(digest, None) is None:
            own = {"is_listed": report.kind is JobKind.JOB or bool(members), "members": members, "digest": digest}
            number = int(re.split(r"\D", report.id)[0])
            row = dict(zip(QUEUE_FIELDS, values, strict=True)) | own
            new.append(
                QueueEntry(cluster=cluster, scheduler_id=report.id, number=number, ends_by=_ends_by(report), **row)
            )
    _delete(QueueEntry, list(stored.values()))
    QueueEntry.objects.bulk_create(new, BATCH)


def _ends_by(report: JobReport) -> datetime | None:
    start, limit = report.started_at, report.time_limit
    if not (start and limit) or report.suspended_at:
        return None
    return start + timedelta(seconds=min(limit, 2**31) + report.suspended_seconds)


def _delete(model: type[models.Model], ids: list[int]) -> None:
    for start in range(0, len(ids), BATCH):
        model._default_manager.filter(pk__in=ids[start : start + BATCH]).delete()


def _mirror(cluster: Cluster, model: type[models.Model], key: str, rows: Iterable[dict[str, Any]]) -> None:
    """Make the cluster's rows equal to `rows`, writing only those that differ."""
    table = model._default_manager
    stored = {row[key]: row for row in table.filter(cluster=cluster).values()}
    fresh = {row[key]: row for row in rows}
    outdated = [row["id"] for name, row in stored.items() if name not in fresh or _differs(fresh[name], row)]
    _delete(model, outdated)
    changed = (row for name, row in fresh.items() if name not in stored or _differs(row, stored[name]))
    table.bulk_create((model(cluster=cluster, **row) for row in changed), BATCH)


def _differs(fresh: dict[str, Any], stored: dict[str, Any]) -> bool:
    return any(stored[name] != value for name, value in fresh.items())


def _finish_revocations(cluster: Cluster) -> None:
    """A blocked association can be deleted as soon as its last job has left the queue."""
    jobs = cluster.queue.filter(owner=models.OuterRef("login__name"), account=models.OuterRef("account"))
    if Grant.objects.filter(~models.Exists(jobs), login__cluster=cluster, state=Grant.State.BLOCKED).exists():
        request_run(cluster, Routine.ACCESS)
