"""The request most like this one that can run. It gives up time before resources."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from clusters.schedulers.scripts import Component
from clusters.schedulers.values import Scope
from clusters.snapshot.capacity import PartitionAccess
from jobs.composer.checks.pbs.obstacles import Queue
from jobs.composer.checks.pbs.placing import places_for
from jobs.composer.checks.pbs.request import SIZED, Request, needs
from jobs.composer.checks.pbs.rooms import Room

NO_LIMIT = 2**62


def nearest(queue: Queue, request: Request) -> Request | None:
    return next((candidate for candidate in _candidates(queue, request) if not queue.obstacle(candidate)), None)


def _candidates(queue: Queue, request: Request) -> Iterator[Request]:
    seconds = request.job.time_seconds
    ends = sorted(queue.ends, key=lambda end: abs((_time_for(end, seconds) or 0) - (seconds or 0)))
    for resize in (_split, _shrunk):
        for end in ends:
            timed = request.changed(time_seconds=_time_for(end, seconds))
            for spread in dict.fromkeys([request.job.placement, request.job.placement and "vscatter", None]):
                yield resize(queue, end, timed.changed(placement=spread))


def _time_for(end: PartitionAccess, seconds: int | None) -> int | None:
    if seconds is None:
        return None
    return min(
        max(seconds, end.partition.bounds(Scope.LEAST).get("time_seconds", 0)), end.partition.max_seconds or NO_LIMIT
    )


def _split(queue: Queue, end: PartitionAccess, request: Request) -> Request:
    """The same in all, in chunks that each fit a host or a vnode."""
    return Request(tuple(_split_chunk(chunk, _largest(chunk, queue.rooms(end))) for chunk in request.chunks))


def _split_chunk(chunk: Component, room: dict[str, int]) -> Component:
    pieces = max((-(-each // room[amount]) for amount, each in needs(chunk).items() if room.get(amount)), default=1)
    if pieces == 1:
        return chunk
    fields = {
        name: -(-value // pieces) for name in (*SIZED.values(), "tasks_per_node") if (value := getattr(chunk, name))
    }
    return _with_fair_share(replace(chunk, nodes=(chunk.nodes or 1) * pieces, **fields), room)


def _with_fair_share(chunk: Component, room: dict[str, int]) -> Component:
    """Whoever takes a vnode's GPUs may as well have the cores and memory that go with them."""
    if not (chunk.gpus_per_node and room["gpus"]):
        return chunk
    cpus, memory = (room[amount] * chunk.gpus_per_node // room["gpus"] for amount in ("cpus", "memory_mib"))
    own_cpus = chunk.cpus_per_node if chunk.cpus_per_node != 1 else None  # One is only the default.
    return replace(chunk, cpus_per_node=own_cpus or cpus or None, memory_mib=chunk.memory_mib or memory or None)


def _shrunk(queue: Queue, end: PartitionAccess, request: Request) -> Request:
    """As much as the queue's limits and vnodes allow. Which of several kinds of chunk to cut is the person's choice."""
    if len(request.chunks) > 1:
        return request
    chunk, available = request.job, queue.rooms(end)
    room, most = _largest(chunk, available), _most_for_the_job(queue, end, request)
    each = {amount: min(value, most[amount], room.get(amount, value)) for amount, value in needs(chunk).items()}
    if not all(each.values()):
        return request
    smaller = _with_amounts(chunk, each)

    counts = [_split_chunk(chunk, room).nodes or 1, most["nodes"]]
    counts += [most[amount] // value for amount, value in each.items()]
    if available:
        counts.append(places_for(request, smaller, queue.spread(available, end, request)))
    if chunk.nodes:
        smaller = replace(smaller, nodes=max(min(counts), 1))
    if chunk.tasks_per_node:
        smaller = replace(smaller, tasks_per_node=min(chunk.tasks_per_node, each.get("cpus", 1)))
    return Request((smaller,))


def _most_for_the_job(queue: Queue, end: PartitionAccess, request: Request) -> dict[str, int]:
    """Of each amount, by the tightest limit on its way."""
    limits = [queue.offer.partition.bounds(Scope.JOB), end.partition.bounds(Scope.JOB)]
    limits += [{ceiling.limit.amount: ceiling.limit.value} for ceiling in queue.ceilings(end.partition, request)]
    return {amount: min(limit.get(amount, NO_LIMIT) for limit in limits) for amount in (*SIZED, "nodes")}


def _with_amounts(chunk: Component, each: dict[str, int]) -> Component:
    """Only in the fields that it sets already."""
    fields: dict[str, Any] = {SIZED[amount]: value for amount, value in each.items()}
    return replace(chunk, **{name: value for name, value in fields.items() if getattr(chunk, name)})


def _largest(chunk: Component, available: list[Room]) -> dict[str, int]:
    """The room that would take this chunk in the fewest pieces."""

    def share(room: dict[str, int]) -> float:
        return min((room[amount] / each for amount, each in needs(chunk).items()), default=1)

    return max((room.amounts_for(chunk) for room in available if room.suits(chunk)), key=share, default={})
