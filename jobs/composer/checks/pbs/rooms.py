"""What the vnodes have for a job's chunks: when they are empty, or as they are now."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from django.utils import timezone

from clusters.models import Node, Partition
from clusters.schedulers.pbs.placement import is_exclusive, takes_host
from clusters.schedulers.scripts import Component
from clusters.schedulers.values import NodeState
from jobs.composer.checks.pbs.request import SIZED, Request


@dataclass(frozen=True)
class Vnode:
    name: str
    host: str
    features: set[str]
    amounts: dict[str, int]
    pools: dict[str, str]
    """For each amount that it shares with other vnodes, the one that holds it."""
    order: int
    """The scheduler tries the lowest first."""

    def holder(self, amount: str) -> str:
        return self.pools.get(amount, self.name)


@dataclass(frozen=True)
class Room:
    """What one chunk must fit in: the vnodes of a host, or at some sites a single one."""

    vnodes: list[Vnode]

    @property
    def host(self) -> str:
        return self.vnodes[0].host

    def amounts_for(self, chunk: Component) -> dict[str, int]:
        return _total(vnode for vnode in self.vnodes if suits(chunk, vnode))

    def suits(self, chunk: Component) -> bool:
        return any(suits(chunk, vnode) for vnode in self.vnodes)


def into_rooms(vnodes: Iterable[Vnode], *, by_host: bool) -> list[Room]:
    groups = defaultdict(list)
    for vnode in sorted(vnodes, key=lambda vnode: vnode.order):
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


def _total(vnodes: Iterable[Vnode]) -> dict[str, int]:
    by_holder: dict[str, dict[str, int]] = {amount: {} for amount in SIZED}
    for vnode in vnodes:
        for amount, value in vnode.amounts.items():
            by_holder[amount][vnode.holder(amount)] = value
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
    features = {feature.lower() for feature in node.features}
    return Vnode(node.name, node.host or node.name, features, amounts, pools, node.placement.get("order", 0))
