"""Whether vnodes can hold a job's chunks: when they are empty, or as they are now."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from django.utils import timezone

from clusters.models import Node, Partition
from clusters.schedulers.pbs.placement import is_exclusive, takes_host
from clusters.schedulers.scripts import Component
from clusters.schedulers.values import NodeState
from jobs.composer.fit.request import SIZED, Request, needs


@dataclass(frozen=True)
class Vnode:
    name: str
    host: str
    features: set[str]
    amounts: dict[str, int]
    pools: dict[str, str]
    """For each amount that it shares with other vnodes, the one that holds it."""


@dataclass(frozen=True)
class Room:
    """What one chunk must fit in: the vnodes of a host, or at some sites a single one."""

    vnodes: list[Vnode]

    def amounts_for(self, chunk: Component) -> dict[str, int]:
        return _total(vnode for vnode in self.vnodes if suits(chunk, vnode))

    def suits(self, chunk: Component) -> bool:
        return any(suits(chunk, vnode) for vnode in self.vnodes)


def into_rooms(vnodes: Iterable[Vnode], *, by_host: bool) -> list[Room]:
    groups = defaultdict(list)
    for vnode in vnodes:
        groups[vnode.host if by_host else vnode.name].append(vnode)
    return [Room(group) for group in groups.values()]


def when_empty(nodes: Iterable[Node]) -> list[Vnode]:
    return [_vnode(node, _amounts(node, free=False)) for node in nodes]


def as_now(nodes: list[Node], everywhere: list[Node], request: Request, coming: list[Partition]) -> list[Vnode]:
    """What this job could have of them. `coming` are the reservations that begin before it would end."""
    busy_hosts = {node.host for node in everywhere if _is_busy(node)}
    reserved = defaultdict(list)
    for queue in coming:
        for name in queue.reservation["vnodes"]:
            reserved[name].append(queue.reservation)
    reserved_hosts = {node.host for node in everywhere if node.name in reserved}
    drawing_on = defaultdict(list)
    for node in everywhere if coming else []:
        for amount in SIZED:
            drawing_on[amount, _holder(node, amount)].append(node.name)
    found = []
    for node in nodes:
        sharing = node.placement.get("sharing", "default_shared")
        if takes_host(request.place, sharing) and (node.host in busy_hosts or node.host in reserved_hosts):
            continue
        if is_exclusive(request.place, sharing) and (_is_busy(node) or node.name in reserved):
            continue
        if not node.takes_jobs or any(is_exclusive(one["place"], sharing) for one in reserved.get(node.name, [])):
            continue
        free = _amounts(node, free=True)
        for amount, total in _amounts(node, free=False).items():
            sharers = drawing_on[amount, _holder(node, amount)]
            for reservation in (queue.reservation for queue in coming):
                if set_aside := _sum(reservation["vnodes"], sharers, amount):
                    left = total - set_aside - _sum(reservation["taken"], sharers, amount)
                    free[amount] = max(min(free[amount], left), 0)
        found.append(_vnode(node, free))
    return found


def coming_reservations(queues: Iterable[Partition], seconds: int | None) -> list[Partition]:
    """A job without a time limit is taken to run for ever."""
    end = timezone.now().timestamp() + seconds if seconds else float("inf")
    return [
        queue
        for queue in queues
        if queue.reservation and not queue.reservation["has_begun"] and queue.reservation["starts_at"] < end
    ]


def suits(chunk: Component, vnode: Vnode) -> bool:
    """By its name and tags. A site's counted resources are left to the scheduler."""
    tags = [tag for tag in (chunk.chunk_resources or "").lower().split(":") if is_tag(tag)]
    return (not chunk.node_list or chunk.node_list in (vnode.name, vnode.host)) and vnode.features.issuperset(tags)


def is_tag(resource: str) -> bool:
    value = resource.partition("=")[2]
    return value[:1].isalpha() and value not in ("false", "f", "n") and value not in ("t", "y")


def places_for(request: Request, chunk: Component, available: list[Room]) -> int:
    """How many of this chunk they hold, spread as the job asks."""
    spread, by_host = request.job.placement, defaultdict[str, int](int)
    for room in available:
        places = _times(chunk, room.amounts_for(chunk)) if room.suits(chunk) else 0
        by_host[room.vnodes[0].host] += min(places, _apart(chunk, room)) if spread == "vscatter" else places
    if spread == "pack":
        return max(by_host.values(), default=0)
    return sum(min(places, 1) if spread == "scatter" else places for places in by_host.values())


def fits(request: Request, available: list[Room]) -> bool:
    """Each kind of chunk alone, and the sums: what fails this cannot run, though a tight mix may pass it."""
    by_host = defaultdict(list)
    for room in available:
        by_host[room.vnodes[0].host].append(room)
    if request.job.placement == "pack" and len(by_host) > 1:
        return any(fits(request, own) for own in by_host.values())
    totals, vnodes = request.totals, [vnode for room in available for vnode in room.vnodes]
    usable = [vnode for vnode in vnodes if vnode.amounts["cpus"] or any("cpus" not in needs(c) for c in request.chunks)]
    most_chunks, in_all = {"scatter": len(by_host), "vscatter": len(usable)}, _total(vnodes)
    return (
        totals["nodes"] <= most_chunks.get(request.job.placement or "", totals["nodes"])
        and all(totals.get(amount, 0) <= in_all[amount] for amount in SIZED)
        and all(places_for(request, chunk, available) >= (chunk.nodes or 1) for chunk in request.chunks)
    )


def _times(chunk: Component, amounts: dict[str, int]) -> int:
    return min((amounts[amount] // each for amount, each in needs(chunk).items()), default=2**31)


def _apart(chunk: Component, room: Room) -> int:
    """How many chunks it holds if no two are on one vnode."""
    count, spare = 0, []
    for vnode in (vnode for vnode in room.vnodes if suits(chunk, vnode)):
        if _times(chunk, vnode.amounts):
            count += 1
            continue
        spare.append(vnode)
        if _times(chunk, _total(spare)):
            count, spare = count + 1, []
    return count


def _total(vnodes: Iterable[Vnode]) -> dict[str, int]:
    by_holder: dict[str, dict[str, int]] = {amount: {} for amount in SIZED}
    for vnode in vnodes:
        for amount, value in vnode.amounts.items():
            by_holder[amount][vnode.pools.get(amount, vnode.name)] = value
    return {amount: sum(values.values()) for amount, values in by_holder.items()}


def _holder(node: Node, amount: str) -> str:
    return str(node.placement.get("pools", {}).get(amount, {}).get("of", node.name))


def _sum(by_vnode: dict[str, dict[str, int]], names: list[str], amount: str) -> int:
    return sum(by_vnode.get(name, {}).get(amount, 0) for name in names)


def _is_busy(node: Node) -> bool:
    return bool(node.cpus_used) or node.state in (NodeState.MIXED, NodeState.ALLOCATED, NodeState.DRAINING)


def _amounts(node: Node, *, free: bool) -> dict[str, int]:
    own = {
        "cpus": node.free_cpus if free else node.cpus,
        "gpus": node.count_gpus(None, free=free),
        "memory_mib": node.free_memory_mib if free else node.memory_mib,
    }
    pools = node.placement.get("pools", {})
    return own | {amount: pool["total"] - (pool["used"] if free else 0) for amount, pool in pools.items()}


def _vnode(node: Node, amounts: dict[str, int]) -> Vnode:
    pools = {amount: pool["of"] for amount, pool in node.placement.get("pools", {}).items()}
    return Vnode(node.name, node.host or node.name, {feature.lower() for feature in node.features}, amounts, pools)
