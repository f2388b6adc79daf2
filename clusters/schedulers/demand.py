"""What a component needs of the nodes, however its script spelt it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from clusters.schedulers.scripts import Component

# Most jobs fit on the first few nodes, which saves looking at a thousand.
FEW = 16


class Node(Protocol):
    name: str
    features: list[str]
    cpus: int
    cpus_used: int
    memory_mib: int
    gpus: dict[str, int]

    @property
    def free_cpus(self) -> int: ...

    @property
    def free_memory_mib(self) -> int: ...

    def count_gpus(self, model: str | None, *, free: bool = False) -> int: ...


@dataclass(frozen=True)
class Demand:
    """The least that it can do with. Where the script leaves the spread open, any spread will do."""

    asked: Component
    most_cpus: int | None = None
    """What all the partition's jobs may have of one node."""
    cpus_taken: Mapping[str, int] = field(default_factory=dict)
    """What they have of it now, by node."""

    @property
    def tasks(self) -> int:
        return self.asked.tasks or (self.asked.nodes or 1) * (self.asked.tasks_per_node or 1)

    @property
    def tasks_per_node(self) -> int:
        # With --ntasks, --ntasks-per-node is only a maximum.
        return 1 if self.asked.tasks else self.asked.tasks_per_node or 1

    @property
    def nodes(self) -> int:
        return self.asked.nodes or -(-self.tasks // (self.asked.tasks_per_node or self.tasks))

    @property
    def gpus_per_node(self) -> int:
        return self.asked.gpus_per_node or (self.asked.gpus_per_task or 0) * self.tasks_per_node

    @property
    def gpus(self) -> int:
        return self.asked.gpus or (self.asked.gpus_per_task or 0) * self.tasks or self.gpus_per_node * self.nodes

    @property
    def cpus_per_node(self) -> int:
        return self.asked.cpus_per_node or self.tasks_per_node * (self.asked.cpus_per_task or 1)

    @property
    def cpus(self) -> int:
        for_tasks = self.tasks * (self.asked.cpus_per_task or 1)
        return max(for_tasks, self.gpus * (self.asked.cpus_per_gpu or 0), self.nodes * self.cpus_per_node)

    @property
    def memory_per_node(self) -> int:
        asked = self.asked
        per_core, per_gpu = asked.memory_per_cpu_mib or 0, asked.memory_per_gpu_mib or 0
        return asked.memory_mib or per_core * self.cpus_per_node or per_gpu * self.gpus_per_node

    @property
    def memory_mib(self) -> int:
        return self.memory_per_node * self.nodes

    @property
    def time_seconds(self) -> int:
        return self.asked.time_seconds or 0

    @property
    def features(self) -> list[str]:
        """Those that every node must have. A constraint with alternatives or counts is left to the scheduler."""
        constraint = self.asked.constraint or ""
        return re.split("[&,]", constraint) if re.fullmatch(r"[\w.&,-]+", constraint) else []

    def fits(self, nodes: Sequence[Node], *, now: bool) -> bool:
        """On these nodes as they are used now, or else on them empty."""
        return bool(self.spread(nodes, now=now))

    def spread(
        self, nodes: Sequence[Node], *, now: bool, most: int | None = None, preferred: Collection[str] = ()
    ) -> list[Node]:
        """The fewest of the nodes that would hold it, or none if that is more than `most`."""
        found = self._spread(nodes, now, preferred) if preferred else self._spread(nodes[:FEW], now)
        if len(found) != self.nodes and (preferred or len(nodes) > FEW):
            found = self._spread(nodes, now)
        limits = (limit for limit in (most, self.asked.max_nodes) if limit is not None)
        return found if all(len(found) <= limit for limit in limits) else []

    def _spread(self, nodes: Sequence[Node], now: bool, preferred: Collection[str] = ()) -> list[Node]:
        features, least_tasks = set(self.features), self.tasks_per_node
        rooms = [(*self._room(node, now), node) for node in nodes if features.issubset(node.features)]
        rooms = [room for room in rooms if room[0] >= least_tasks]
        rooms.sort(key=lambda room: (room[1], room[0]) if self.asked.gpus else (room[0], room[1]), reverse=True)
        rooms.sort(key=lambda room: room[3].name not in preferred)
        least_nodes, wanted_tasks, wanted_gpus, wanted_cpus = self.nodes, self.tasks, self.gpus, self.cpus
        found, tasks, gpus, cpus = [], 0, 0, 0
        for own_tasks, own_gpus, own_cpus, node in rooms:
            found.append(node)
            tasks, gpus, cpus = tasks + own_tasks, gpus + own_gpus, cpus + own_cpus
            if len(found) >= least_nodes and tasks >= wanted_tasks and gpus >= wanted_gpus and cpus >= wanted_cpus:
                return found
        return []

    def _room(self, node: Node, now: bool) -> tuple[int, int, int]:
        """How many of its tasks, GPUs and cores the node can give."""
        asked, gpus = self.asked, node.count_gpus(self.asked.gpu_type, free=now)
        cpus, memory = (node.free_cpus, node.free_memory_mib) if now else (node.cpus, node.memory_mib)
        if self.most_cpus and asked.exclusive and self.most_cpus < node.cpus:
            return 0, 0, 0
        if self.most_cpus:
            cpus = min(cpus, self.most_cpus - self.cpus_taken.get(node.name, 0))
        if asked.memory_per_cpu_mib and asked.exclusive and asked.memory_per_cpu_mib * node.cpus > memory:
            return 0, 0, 0  # It gets every core, and that memory for each.
        if asked.memory_per_cpu_mib:
            cpus = min(cpus, memory // asked.memory_per_cpu_mib)
        is_taken = now and (node.cpus_used if asked.exclusive else asked.memory_mib == 0 and memory < node.memory_mib)
        least_gpus = self.gpus_per_node or bool(asked.gpus)
        if is_taken or cpus < self.cpus_per_node or memory < self.memory_per_node or gpus < least_gpus:
            return 0, 0, 0
        tasks = cpus // (asked.cpus_per_task or 1)
        if asked.gpus_per_task:
            tasks = min(tasks, gpus // asked.gpus_per_task)
        return min(tasks, asked.tasks_per_node or tasks), gpus, cpus
