"""What PBS would do with a request in the queue that it names: refuse it, keep it for ever, make it wait, or run it."""

from dataclasses import dataclass, field
from enum import StrEnum

from clusters.models import Partition
from clusters.schedulers.values import Scope
from clusters.snapshot.capacity import Capacity, PartitionAccess
from clusters.snapshot.routing import is_within
from clusters.words.time_ranges import time_range
from core.formats import amounts
from jobs.composer.checks.pbs.ceilings import Ceiling, ceilings
from jobs.composer.checks.pbs.placing import fits
from jobs.composer.checks.pbs.request import Request, needs
from jobs.composer.checks.pbs.rooms import Room, Vnode, as_now, coming_reservations, into_rooms, when_empty
from jobs.composer.checks.pbs.zero_last import overlooks_reservations
from jobs.composer.context import ComposerContext

OVER_LIMIT = {
    Scope.USER: "pbs_over_user_limit",
    Scope.GROUP: "pbs_over_group_limit",
    Scope.PROJECT: "pbs_over_project_limit",
    Scope.ALL: "pbs_over_shared_limit",
}


class Verdict(StrEnum):
    REFUSED = "refused"
    NEVER_STARTS = "never starts"
    WAITS = "waits"
    RUNS = "runs"


@dataclass(frozen=True)
class Obstacle:
    code: str
    amount: str
    """Which of the request's amounts is at fault, for the line."""
    details: dict[str, object] = field(default_factory=dict)
    verdict: Verdict = Verdict.NEVER_STARTS


@dataclass(frozen=True)
class Way:
    """How far a job gets."""

    end: PartitionAccess | None = None
    is_delayed: bool = False
    """A routing queue holds it until a destination is enabled or has room, or until the route itself is started."""


class Queue:
    """One that takes jobs directly, with wherever it sends them."""

    def __init__(self, context: ComposerContext, offer: PartitionAccess) -> None:
        self.context, self.offer = context, offer
        self.ends = [end for end in offer.destinations or [offer] if end.accounts and end.partition.accepts_jobs]
        self._rooms: dict[str, list[Room]] = {}

    def verdict(self, request: Request) -> Verdict:
        if obstacle := self.obstacle(request):
            return obstacle.verdict
        return Verdict.RUNS if self._starts_now(request) else Verdict.WAITS

    def rooms(self, offer: PartitionAccess) -> list[Room]:
        """When they are empty."""
        if offer.name not in self._rooms:
            self._rooms[offer.name] = self._grouped(when_empty(offer.capacity.nodes))
        return self._rooms[offer.name]

    def spread(self, rooms: list[Room], end: PartitionAccess, request: Request) -> list[Room]:
        """Under vscatter, PBS splits a chunk only if all the vnodes that it may look at are on one host."""
        if request.job.placement != "vscatter":
            return rooms
        nodes = end.capacity.nodes
        if not (end.partition.reservation or any(node.placement.get("is_tied") for node in nodes)):
            nodes = [node for node in Capacity.of(self.context.cluster).nodes if not node.placement.get("is_tied")]
        if len({node.host for node in nodes}) == 1:
            return rooms
        return into_rooms((vnode for room in rooms for vnode in room.vnodes), by_host=False)

    def landing(self, request: Request) -> PartitionAccess | None:
        return self._way(request).end

    def ceilings(self, queue: Partition, request: Request) -> list[Ceiling]:
        return ceilings(queue, self.context.login, request)

    def obstacle(self, request: Request) -> Obstacle | None:
        entrance = self.offer.partition
        if refusal := self._out_of_bounds(entrance, request) or self._full(entrance, request):
            return refusal
        if (end := self.landing(request)) is None:
            return None if self.context.routes.leaves_the_server(self.offer.name) else self._unrouted(request)
        settled = request.settled(end.partition)
        # A cloud queue's vnodes may not exist yet.
        has_rooms = self.rooms(end) and not self.context.shapes(end)
        if has_rooms and (too_large := self._too_large(settled, self.offer)):
            return too_large
        if low := next((one for one in self.ceilings(end.partition, request) if one.is_too_low), None):
            return _over(OVER_LIMIT[low.limit.scope], end.name, low, Verdict.NEVER_STARTS)
        if has_rooms and not fits(settled, [self.spread(self.rooms(end), end, settled)] * len(settled.chunks)):
            return self._too_large(settled, end) or Obstacle("pbs_does_not_fit", "nodes", {"partition": end.name})
        return None

    def _starts_now(self, request: Request) -> bool:
        way = self._way(request)
        if not way.end or way.is_delayed or not way.end.partition.starts_jobs:
            return False
        queue, nodes = way.end.partition, way.end.capacity.nodes
        if any(one.is_reached for one in self.ceilings(queue, request)):
            return False
        settled, everywhere, coming = request.settled(queue), nodes, []
        if not queue.reservation:
            everywhere = Capacity.of(self.context.cluster).nodes
            seconds = request.counted(queue).get("time_seconds")
            coming = coming_reservations(self.context.routes.partitions.values(), seconds)
        rooms = self.spread(self._grouped(as_now(nodes, everywhere, settled, coming)), way.end, settled)
        overlooks = overlooks_reservations(request, queue, self.context.cluster.version)
        heedless = rooms
        if coming and any(overlooks):
            # A chunk that has to be split is checked against the reservations all the same.
            heedless = into_rooms(as_now(nodes, everywhere, settled, []), by_host=False) + rooms
        return fits(settled, [heedless if is_so else rooms for is_so in overlooks])

    def _way(self, request: Request) -> Way:
        """A destination that is disabled or full is passed over, and waited for only if no other takes the job."""

        def could_take(queue: Partition) -> bool:
            is_admitted = bool(self.context.offers.get(queue.name, self.offer).accounts)
            is_too_much = any(one.is_on_entry and one.is_too_low for one in self.ceilings(queue, request))
            return is_admitted and is_within(queue, request.counted(queue)) and not is_too_much

        def takes(queue: Partition) -> bool:
            return could_take(queue) and queue.accepts_jobs and not self._full(queue, request)

        routes, name = self.context.routes, self.offer.name
        now = routes.ends(name, takes)
        if not (ends := now or routes.ends(name, could_take)):
            return Way()
        moving = routes.ends(name, lambda queue: takes(queue) and (queue.starts_jobs or not queue.destinations))
        return Way(self.context.offers.get(ends[0].name), is_delayed=ends[0] not in moving)

    def _grouped(self, vnodes: list[Vnode]) -> list[Room]:
        return into_rooms(vnodes, by_host=self.context.settings.chunks_span_vnodes)

    def _too_large(self, request: Request, offer: PartitionAccess) -> Obstacle | None:
        code = "pbs_chunk_over_host" if self.context.settings.chunks_span_vnodes else "pbs_chunk_too_large"
        for chunk in request.chunks:
            suited = [room.amounts_for(chunk) for room in self.rooms(offer) if room.suits(chunk)]
            if not suited:
                wanted = ":".join(filter(None, [chunk.node_list, chunk.chunk_resources]))
                return Obstacle("pbs_no_such_vnode", "nodes", {"partition": offer.name, "value": wanted})
            for amount, each in needs(chunk).items():
                if each > (most := max(room[amount] for room in suited)):
                    return Obstacle(code, amount, {"partition": offer.name, "limit": amounts({amount: most})})
        return None

    def _out_of_bounds(self, queue: Partition, request: Request) -> Obstacle | None:
        least, most = queue.bounds(Scope.LEAST), queue.bounds(Scope.JOB)
        for name, value in request.counted(queue).items():
            if not least.get(name, value) <= value <= most.get(name, value):
                is_over = value > most.get(name, value)
                code, limit = ("pbs_over_job_limit", most) if is_over else ("pbs_under_job_limit", least)
                details: dict[str, object] = {"partition": queue.name, "limit": amounts({name: limit[name]})}
                return Obstacle(code, name, details, Verdict.REFUSED)
        return None

    def _full(self, queue: Partition, request: Request) -> Obstacle | None:
        full = next((one for one in self.ceilings(queue, request) if one.is_on_entry and one.is_reached), None)
        return _over("pbs_queue_full", queue.name, full, Verdict.REFUSED) if full else None

    def _unrouted(self, request: Request) -> Obstacle:
        """PBS discards it, unless a destination has only found it too much to queue. That one it tries for ever."""
        for end in (end for end in self.offer.destinations if end.accounts):
            on_entry = [one for one in self.ceilings(end.partition, request) if one.is_on_entry]
            if low := next((one for one in on_entry if one.is_too_low), None):
                return _over(OVER_LIMIT[low.limit.scope], end.name, low, Verdict.NEVER_STARTS)
        seconds = {"time_seconds": request.job.time_seconds} if request.job.time_seconds is not None else {}
        by_time = self.context.landing(self.offer, seconds)
        if by_time and (refusal := self._out_of_bounds(by_time.partition, request)):
            return refusal
        ranges = "; ".join(f"{end.name}: {time_range(end.partition)}" for end in self.ends)
        details: dict[str, object] = {"partition": self.offer.name, "ranges": ranges or "-"}
        return Obstacle("pbs_no_destination", "time_seconds", details, Verdict.REFUSED)


def _over(code: str, queue: str, ceiling: Ceiling, verdict: Verdict) -> Obstacle:
    limit = ceiling.limit
    return Obstacle(code, limit.amount, {"partition": queue, "limit": amounts({limit.amount: limit.value})}, verdict)
