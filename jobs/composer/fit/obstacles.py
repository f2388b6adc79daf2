"""What keeps a request from ever running in the queue that it names."""

from dataclasses import dataclass, field

from clusters.capacity import Offer
from clusters.schedulers.values import Scope
from clusters.templatetags.clusters import amounts, time_range
from jobs.composer.fit.request import Request, Room, needs, rooms, suits
from jobs.composer.workbench import Workbench


@dataclass(frozen=True)
class Obstacle:
    code: str
    amount: str
    """Which of the request's amounts is at fault, for the line."""
    details: dict[str, object] = field(default_factory=dict)


class Queue:
    """One that takes jobs directly, with wherever it sends them."""

    def __init__(self, bench: Workbench, offer: Offer) -> None:
        self.bench, self.offer = bench, offer
        self.ends = [end for end in offer.destinations or [offer] if end.accounts and end.partition.accepts_jobs]
        self._rooms: dict[tuple[str, bool], list[Room]] = {}

    def rooms(self, offer: Offer, *, now: bool = False) -> list[Room]:
        if (offer.name, now) not in self._rooms:
            by_host = self.bench.settings.chunks_span_vnodes
            self._rooms[offer.name, now] = rooms(offer.capacity.nodes, by_host=by_host, now=now)
        return self._rooms[offer.name, now]

    def landing(self, request: Request) -> Offer | None:
        return self.bench.landing(self.offer, request.totals)

    def ceilings(self, end: Offer) -> list[tuple[str, dict[str, int]]]:
        return [("pbs_over_user_limit", end.for_one_user), ("pbs_over_shared_limit", end.for_all)]

    def obstacle(self, request: Request) -> Obstacle | None:
        totals, end = request.totals, self.landing(request)
        if end is None:
            return None if self.bench.routes.leaves_the_server(self.offer.name) else self._refusal(totals)
        # A reservation's vnodes are not known, and a cloud queue's may not exist yet.
        has_rooms = not end.partition.is_hidden and self.rooms(end) and not self.bench.shapes(end)
        if has_rooms and (too_large := self._too_large(request, self.offer)):
            return too_large
        for code, limits in self.ceilings(end):
            if over := next((name for name, most in limits.items() if totals.get(name, 0) > most), None):
                return Obstacle(code, over, {"partition": end.name, "limit": amounts({over: limits[over]})})
        if has_rooms and not request.fits(self.rooms(end)):
            return self._too_large(request, end) or Obstacle("pbs_does_not_fit", "nodes", {"partition": end.name})
        return None

    def _too_large(self, request: Request, offer: Offer) -> Obstacle | None:
        for chunk in request.chunks:
            suited = [room for room in self.rooms(offer) if suits(chunk, room)]
            if not suited:
                wanted = ":".join(filter(None, [chunk.node_list, chunk.chunk_resources]))
                return Obstacle("pbs_no_such_vnode", "nodes", {"partition": offer.name, "value": wanted})
            for amount, each in needs(chunk).items():
                if each > (most := max(room.amounts[amount] for room in suited)):
                    return Obstacle(
                        "pbs_chunk_too_large", amount, {"partition": offer.name, "limit": amounts({amount: most})}
                    )
        return None

    def _refusal(self, totals: dict[str, int]) -> Obstacle:
        """Of the queue itself, or else of the destination that the time limit suits."""
        seconds = {name: value for name, value in totals.items() if name == "time_seconds"}
        for offer in (self.offer, *filter(None, [self.bench.landing(self.offer, seconds)])):
            least, most = (offer.partition.bounds(scope) for scope in (Scope.LEAST, Scope.JOB))
            for name, value in totals.items():
                if not least.get(name, value) <= value <= most.get(name, value):
                    code, limit = (
                        ("pbs_over_job_limit", most)
                        if value > most.get(name, value)
                        else ("pbs_under_job_limit", least)
                    )
                    return Obstacle(code, name, {"partition": offer.name, "limit": amounts({name: limit[name]})})
        ranges = "; ".join(f"{end.name}: {time_range(end.partition)}" for end in self.ends)
        return Obstacle("pbs_no_destination", "time_seconds", {"partition": self.offer.name, "ranges": ranges or "-"})
