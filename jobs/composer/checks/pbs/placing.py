"""Places a job's chunks as PBS does: in the script's order, each on the first vnodes that hold it, never going back.

So a small chunk can take the only vnode that a later one would fit in. This follows eval_placement in the scheduler.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from clusters.schedulers.scripts import Component
from jobs.composer.checks.pbs.request import Request, needs
from jobs.composer.checks.pbs.rooms import Room, Vnode, suits

Share = tuple[Vnode, str, int]
"""So much of an amount, from this vnode."""


def fits(request: Request, offered: list[list[Room]]) -> bool:
    """`offered` has the rooms for each kind of chunk, in the order that they are tried."""
    if request.job.placement != "pack":
        return _places_all(request, offered)
    by_host = defaultdict[str, list[list[Room]]](lambda: [[] for _kind in offered])
    for kind, rooms in enumerate(offered):
        for room in rooms:
            by_host[room.host][kind].append(room)
    return any(_places_all(request, own) for own in by_host.values())


def places_for(request: Request, chunk: Component, rooms: list[Room]) -> int:
    """How many of this chunk they hold, spread as the job asks."""
    spread, groups = request.job.placement, defaultdict(list)
    for room in rooms:
        groups[room.host if spread == "pack" else ""].append(room)
    return max((Placing(spread).place(chunk, own, 2**31) for own in groups.values()), default=0)


def _places_all(request: Request, offered: list[list[Room]]) -> bool:
    placing = Placing(request.job.placement)
    for chunk, rooms in zip(request.chunks, offered, strict=True):
        count = chunk.nodes or 1
        if placing.place(chunk, rooms, count) < count:
            return False
    return True


@dataclass
class Placing:
    spread: str | None
    taken: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By the vnode that holds it, and the amount."""
    hosts: set[str] = field(default_factory=set)
    vnodes: set[str] = field(default_factory=set)

    def place(self, chunk: Component, rooms: list[Room], most: int) -> int:
        """Gives how many of this chunk found room."""
        placed, wanted = 0, needs(chunk) or {"cpus": 0}
        for room in rooms:
            suited = [vnode for vnode in room.vnodes if suits(chunk, vnode)]
            placed += self._fill(wanted, suited, most - placed)
            if placed == most:
                break
        return placed

    def _fill(self, wanted: dict[str, int], suited: list[Vnode], most: int) -> int:
        """Whole chunks come first. What they leave on a vnode that PBS has moved on from is not used for split ones."""
        placed, last = 0, 0
        for position, vnode in enumerate(suited):
            if placed < most and not self._is_spent(vnode) and self._holds(vnode, wanted):
                placed += self._take([(vnode, amount, each) for amount, each in wanted.items()], most - placed)
                last = position
        if placed and self.spread == "vscatter":
            return placed
        while placed < most and (shares := self._split(wanted, suited[last:])):
            placed += self._take(shares, most - placed)
        return placed

    def _holds(self, vnode: Vnode, wanted: dict[str, int]) -> bool:
        return all(self._free(vnode, amount) >= each for amount, each in wanted.items())

    def _split(self, wanted: dict[str, int], suited: list[Vnode]) -> list[Share]:
        shares = []
        for amount, each in wanted.items():
            lacking = each
            by_holder = {vnode.holder(amount): vnode for vnode in suited if not self._is_spent(vnode)}
            for vnode in by_holder.values():
                if (part := min(self._free(vnode, amount), lacking)) > 0:
                    shares.append((vnode, amount, part))
                    lacking -= part
            if lacking:
                return []
        return shares

    def _take(self, shares: list[Share], most: int) -> int:
        """As many chunks as can have just these shares. Gives how many that is."""
        count = min([most, *(self._free(vnode, amount) // part for vnode, amount, part in shares if part)])
        if self.spread in ("scatter", "vscatter"):
            count = 1
        for vnode, amount, part in shares:
            self.taken[vnode.holder(amount), amount] += count * part
            self.hosts.add(vnode.host)
            self.vnodes.add(vnode.name)
        return count

    def _is_spent(self, vnode: Vnode) -> bool:
        if self.spread == "scatter":
            return vnode.host in self.hosts
        return self.spread == "vscatter" and vnode.name in self.vnodes

    def _free(self, vnode: Vnode, amount: str) -> int:
        return vnode.amounts[amount] - self.taken[vnode.holder(amount), amount]
