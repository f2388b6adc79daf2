"""Reports a PBS job's obstacle as a problem, and describes the queue that it will land in."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from clusters.capacity import Offer
from clusters.schedulers.scripts import Reading, Severity
from clusters.templatetags.clusters import duration
from jobs.composer.fit.nearest import nearest
from jobs.composer.fit.obstacles import Queue
from jobs.composer.fit.request import SIZED, Request
from jobs.composer.limits import AccessCheck
from jobs.composer.workbench import Workbench

CHANGEABLE = ("nodes", "gpus_per_node", "cpus_per_node", "memory_mib", "tasks_per_node", "placement", "time_seconds")
Patch = Callable[[str, int, dict[str, Any]], str]


@dataclass(frozen=True)
class Landing:
    sent_to: Offer
    offer: Offer
    has_room_now: bool
    default_seconds: int | None


def landing_of(bench: Workbench, reading: Reading, offer: Offer | None = None) -> Landing | None:
    request, offer = Request(tuple(reading.components)), offer or bench.offer_for(reading.components[0])
    if not (offer and offer.is_open and (end := (queue := Queue(bench, offer)).landing(request))):
        return None
    has_room = not queue.obstacle(request) and request.fits(queue.rooms(end, now=True))
    return Landing(offer, end, has_room, None if request.job.time_seconds else end.partition.default_seconds)


def check(bench: Workbench, script: str, reading: Reading, patch: Patch) -> None:
    request, problems = Request(tuple(reading.components)), reading.problems
    job = request.job
    offer = AccessCheck(bench, job, problems, lambda **fields: patch(script, 0, fields)).usable_offer()
    # What could not be read would be taken for a request of nothing.
    lines = {job.lines.get("nodes"), job.lines.get("time_seconds")}
    is_unread = any(p.severity is Severity.ERROR and p.line in lines and p.code != "torque_only" for p in problems)
    if not offer or is_unread or not (obstacle := (queue := Queue(bench, offer)).obstacle(request)):
        return
    line = job.line_of(SIZED.get(obstacle.amount, obstacle.amount), "nodes", "partition")
    if not (other := nearest(queue, request)):
        problems.error(line, obstacle.code, None, **obstacle.details)
        return
    mended = _patched(script, request, other, patch)
    asked, end = bench.read(mended).components[0], queue.landing(other)
    words = [
        f"{name}={asked.options[name]}"
        for name in ("select", "ncpus", "ngpus", "mem", "place")
        if name in asked.options
    ]
    longest = end.partition.max_seconds if end else None
    problems.error(
        line,
        obstacle.code,
        partial(str, mended),
        instead=",".join(words),
        longest=duration(longest),
        **obstacle.details,
    )


def _patched(script: str, request: Request, other: Request, patch: Patch) -> str:
    for index, (old, new) in enumerate(zip(request.chunks, other.chunks, strict=True)):
        if changes := {name: getattr(new, name) for name in CHANGEABLE if getattr(new, name) != getattr(old, name)}:
            script = patch(script, index, changes)
    return script
