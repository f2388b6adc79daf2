"""Reports a PBS job's obstacle as a problem, and describes the queue that it will land in."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from clusters.schedulers.pbs.script.fields import AMOUNTS
from clusters.schedulers.scripts import Component, Reading, Severity
from clusters.snapshot.capacity import PartitionAccess
from core.formats import duration
from jobs.composer.checks.limits import AccessCheck
from jobs.composer.checks.pbs.nearest import nearest
from jobs.composer.checks.pbs.obstacles import Queue, Verdict
from jobs.composer.checks.pbs.request import SIZED, Request
from jobs.composer.context import ComposerContext

PER_CHUNK = ("nodes", "gpus_per_node", "cpus_per_node", "memory_mib", "tasks_per_node")
JOB_WIDE = ("placement", "time_seconds")
Patch = Callable[[str, int, dict[str, Any]], str]


@dataclass(frozen=True)
class Landing:
    sent_to: PartitionAccess
    offer: PartitionAccess
    has_room_now: bool
    default_seconds: int | None


def landing_of(context: ComposerContext, reading: Reading, offer: PartitionAccess | None = None) -> Landing | None:
    request, offer = Request(tuple(reading.components)), offer or context.offer_for(reading.components[0])
    if not (offer and offer.is_open and (end := (queue := Queue(context, offer)).landing(request))):
        return None
    has_room = queue.verdict(request) is Verdict.RUNS
    return Landing(offer, end, has_room, None if request.job.time_seconds else end.partition.default_seconds)


def check(context: ComposerContext, script: str, reading: Reading, patch: Patch) -> None:
    request, problems = Request(tuple(reading.components)), reading.problems
    job = request.job
    offer = AccessCheck(context, job, problems, lambda **fields: patch(script, 0, fields)).usable_offer()
    if "@" in (job.partition or ""):
        problems.warn(job.line_of("partition"), "pbs_names_server")
    # What could not be read would be taken for a request of nothing.
    lines = {job.lines.get("nodes"), job.lines.get("time_seconds")}
    is_unread = any(p.severity is Severity.ERROR and p.line in lines and p.code != "torque_only" for p in problems)
    if not offer or is_unread or not (obstacle := (queue := Queue(context, offer)).obstacle(request)):
        return
    line = job.line_of((SIZED | {"array_size": "array"}).get(obstacle.amount, obstacle.amount), "nodes", "partition")
    if not (other := nearest(queue, request)):
        problems.error(line, obstacle.code, None, **obstacle.details)
        return
    end = queue.landing(other)
    instead = _as_select(other) if other.changed(time_seconds=None) != request.changed(time_seconds=None) else ""
    longest = duration(end.partition.max_seconds if end else None)
    fix = partial(_patched, context, script, request, other)
    problems.error(line, obstacle.code, fix, instead=instead, longest=longest, **obstacle.details)


def _as_select(request: Request) -> str:
    def spelt(chunk: Component) -> str:
        given = ((AMOUNTS[name], getattr(chunk, name)) for name in PER_CHUNK if name in AMOUNTS)
        return ":".join(
            [str(chunk.nodes or 1), *(f"{key}={write(value)}" for (key, _read, write), value in given if value)]
        )

    place = f",place={request.job.placement}" if request.job.placement else ""
    return f"select={'+'.join(map(spelt, request.chunks))}{place}"


def _patched(context: ComposerContext, script: str, request: Request, other: Request) -> str:
    for index, (old, new) in enumerate(zip(request.chunks, other.chunks, strict=True)):
        for name in (*PER_CHUNK, *(() if index else JOB_WIDE)):
            if getattr(new, name) != getattr(old, name):
                script = context.set_field(script, index, name, getattr(new, name))
    return script
