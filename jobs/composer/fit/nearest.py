"""The request most like this one that can run. It gives up time before resources."""

from collections.abc import Iterator
from dataclasses import replace

from clusters.capacity import Offer
from clusters.schedulers.scripts import Component
from clusters.schedulers.values import Scope
from jobs.composer.fit.obstacles import Queue
from jobs.composer.fit.placing import places_for
from jobs.composer.fit.request import SIZED, Request, needs
from jobs.composer.fit.rooms import Room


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


def _time_for(end: Offer, seconds: int | None) -> int | None:
    if seconds is None:
        return None
    return min(
        max(seconds, end.partition.bounds(Scope.LEAST).get("time_seconds", 0)), end.partition.max_seconds or 2**62
    )


def _split(queue: Queue, end: Offer, request: Request) -> Request:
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


def _shrunk(queue: Queue, end: Offer, request: Request) -> Request:
    """As much as the queue's limits and vnodes allow. Which of several kinds of chunk to cut is the person's choice."""
    if len(request.chunks) > 1:
        return request
    chunk, available = request.job, queue.rooms(end)
    room = _largest(chunk, available)
    limits = [
        queue.offer.partition.bounds(Scope.JOB),
        end.partition.bounds(Scope.JOB),
        *({one.limit.amount: one.limit.value} for one in queue.ceilings(end.partition, request)),
    ]
    most = {amount: min(limit.get(amount, 2**62) for limit in limits) for amount in (*SIZED, "nodes")}
    each = {amount: min(value, most[amount], room.get(amount, value)) for amount, value in needs(chunk).items()}
    if not all(each.values()):
        return request
    smaller = replace(chunk, **{SIZED[name]: value for name, value in each.items() if getattr(chunk, SIZED[name])})  # type: ignore[arg-type]
    count = min(
        _split_chunk(chunk, room).nodes or 1,
        most["nodes"],
        places_for(request, smaller, queue.spread(available, end, request)) if available else 2**62,
        *(most[amount] // value for amount, value in each.items()),
    )
    tasks = chunk.tasks_per_node and min(chunk.tasks_per_node, each.get("cpus", 1))
    return Request((replace(smaller, nodes=chunk.nodes and max(count, 1), tasks_per_node=tasks),))


def _largest(chunk: Component, available: list[Room]) -> dict[str, int]:
    """The room that would take this chunk in the fewest pieces."""

    def share(room: dict[str, int]) -> float:
        return min((room[amount] / each for amount, each in needs(chunk).items()), default=1)

    return max((room.amounts_for(chunk) for room in available if room.suits(chunk)), key=share, default={})
