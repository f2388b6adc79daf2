"""A PBS job's chunks, and whether vnodes can hold them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from clusters.models import Node
from clusters.schedulers import indices
from clusters.schedulers.scripts import Component

SIZED = {"cpus": "cpus_per_node", "gpus": "gpus_per_node", "memory_mib": "memory_mib"}
"""Each amount, and the field that gives it for one chunk."""


class Room(NamedTuple):
    """What one chunk must fit in: a vnode, or at some sites a whole host."""

    host: str
    names: set[str]
    features: set[str]
    amounts: dict[str, int]


def rooms(nodes: Iterable[Node], *, by_host: bool, now: bool = False) -> list[Room]:
    groups: dict[str, list[Node]] = defaultdict(list)
    for node in nodes:
        groups[(by_host and node.host) or node.name].append(node)
    return [
        Room(
            host=group[0].host or name,
            names={group[0].host, *(node.name for node in group)},
            features={feature.lower() for node in group for feature in node.features},
            amounts={
                "cpus": sum(node.free_cpus if now else node.cpus for node in group),
                "gpus": sum(node.count_gpus(None, free=now) for node in group),
                "memory_mib": sum(node.free_memory_mib if now else node.memory_mib for node in group),
            },
        )
        for name, group in groups.items()
    ]


def needs(chunk: Component) -> dict[str, int]:
    amounts = {amount: getattr(chunk, field) for amount, field in SIZED.items()}
    return {amount: value for amount, value in (amounts | {"cpus": chunk.cpus_per_node or 1}).items() if value}


def suits(chunk: Component, room: Room) -> bool:
    """By its name and tags. A site's counted resources are left to the scheduler."""
    tags = [tag for tag in (chunk.chunk_resources or "").lower().split(":") if is_tag(tag)]
    return (not chunk.node_list or chunk.node_list in room.names) and room.features.issuperset(tags)


def is_tag(resource: str) -> bool:
    value = resource.partition("=")[2]
    return value[:1].isalpha() and value not in ("false", "f", "n") and value not in ("t", "y")


@dataclass(frozen=True)
class Request:
    chunks: tuple[Component, ...]

    @property
    def job(self) -> Component:
        return self.chunks[0]

    @property
    def totals(self) -> dict[str, int]:
        totals: dict[str, int] = defaultdict(int)
        for chunk in self.chunks:
            for amount, each in (needs(chunk) | {"nodes": 1}).items():
                totals[amount] += each * (chunk.nodes or 1)
        if self.job.array:
            totals["array_size"] = sum(map(len, indices.runs(self.job.array)))
        return totals | ({"time_seconds": self.job.time_seconds} if self.job.time_seconds is not None else {})

    def changed(self, **fields: object) -> "Request":
        return Request(tuple(replace(chunk, **fields) for chunk in self.chunks))  # type: ignore[arg-type]

    def places_for(self, chunk: Component, available: list[Room]) -> int:
        """How many of this chunk they hold, spread as the job asks."""
        by_host: dict[str, int] = defaultdict(int)
        for room in available:
            places = min(room.amounts[amount] // each for amount, each in needs(chunk).items()) * suits(chunk, room)
            by_host[room.host] += min(places, 1) if self.job.placement == "vscatter" else places
        if self.job.placement == "pack":
            return max(by_host.values(), default=0)
        return sum(min(places, 1) if self.job.placement == "scatter" else places for places in by_host.values())

    def fits(self, available: list[Room]) -> bool:
        """Each kind of chunk alone, and the sums: what fails this cannot run, though a tight mix may pass it."""
        totals = self.totals
        most_chunks = {"scatter": len({room.host for room in available}), "vscatter": len(available)}
        return (
            totals["nodes"] <= most_chunks.get(self.job.placement or "", totals["nodes"])
            and all(totals.get(amount, 0) <= sum(room.amounts[amount] for room in available) for amount in SIZED)
            and all(self.places_for(chunk, available) >= (chunk.nodes or 1) for chunk in self.chunks)
        )
