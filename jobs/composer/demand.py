"""What a component needs of the nodes, however its script spelt it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from clusters.models import Node
from clusters.schedulers.scripts import Component

# Most jobs fit on the first few nodes, which saves looking at a thousand.
FEW = 16


@dataclass(frozen=True)
class Demand:
    """The least that it can do with. Where the script leaves the spread open, any spread will do."""

    asked: Component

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
        return max(self.tasks * (self.asked.cpus_per_task or 1), self.gpus * (self.asked.cpus_per_gpu or 0))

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
        return self._fits(nodes[:FEW], now) or (len(nodes) > FEW and self._fits(nodes, now))

    def _fits(self, nodes: Sequence[Node], now: bool) -> bool:
        features = set(self.features)
        least_cpus, least_memory, least_gpus = self.cpus_per_node, self.memory_per_node, self.gpus_per_node
        room = [self._room(node, now) for node in nodes if features.issubset(node.features)]
        enough = [
            (cpus, gpus)
            for cpus, memory, gpus in room
            if cpus >= least_cpus and memory >= least_memory and gpus >= least_gpus
        ]
        cpus, gpus = (sum(sorted((node[i] for node in enough), reverse=True)[: self.asked.max_nodes]) for i in (0, 1))
        return len(enough) >= self.nodes and cpus >= self.cpus and gpus >= self.gpus

    def _room(self, node: Node, now: bool) -> tuple[int, int, int]:
        gpus = node.count_gpus(self.asked.gpu_type, free=now)
        if not now:
            return node.cpus, node.memory_mib, gpus
        is_usable = not (node.cpus_used and (self.asked.exclusive or self.asked.memory_mib == 0))
        return node.free_cpus * is_usable, node.free_memory_mib, gpus
