"""One job in one partition: what stands in its way there, and at which step Slurm notices."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from clusters.schedulers.associations import Amounts
from clusters.schedulers.demand import Demand, Node
from clusters.schedulers.scripts import Component
from clusters.schedulers.slurm import nodes as node_names
from clusters.schedulers.slurm.policy import accounting, admission, resources
from clusters.schedulers.slurm.policy.limits import Rules
from clusters.schedulers.slurm.policy.terms import Obstacle

MOST_NODES = 500_000
"""Slurm's own ceiling for one job."""


@dataclass(frozen=True)
class Trial:
    rules: Rules
    written: Component
    """As its script has it."""
    minutes: int | None = None
    """None leaves it to the partition."""
    least_nodes: int | None = None
    """What Slurm has raised its number of nodes to."""

    @cached_property
    def asked(self) -> Component:
        """With the site's defaults filled in."""
        site, partition = self.rules.site, self.rules.partition
        asked = replace(self.written, nodes=self.least_nodes or self.written.nodes)
        asked = resources.with_defaults(site, partition, asked)
        return resources.with_cores_for_memory(site, partition, asked, self.all_nodes)

    @cached_property
    def demand(self) -> Demand:
        return Demand(self.asked, self.rules.partition.max_cpus_per_node)

    @cached_property
    def all_nodes(self) -> Sequence[Node]:
        return self.rules.site.nodes.get(self.rules.partition.name, [])

    @cached_property
    def nodes(self) -> Sequence[Node]:
        """Without those that it excludes, and only those that it names if it names as many as it needs."""
        named = set(node_names.expand(self.asked.node_list or ""))
        excluded = set(node_names.expand(self.asked.exclude or ""))
        if not (named or excluded):
            return self.all_nodes
        allowed = [node for node in self.all_nodes if node.name not in excluded]
        own = [node for node in allowed if node.name in named]
        return own if len(own) >= (self.asked.max_nodes or self.demand.tasks) else allowed

    @cached_property
    def requested(self) -> Amounts:
        return resources.requested(
            self.rules.site, self.rules.partition, self.written, self.demand.nodes, self.all_nodes
        )

    @property
    def running_minutes(self) -> int:
        """Against a limit on minutes, a job with no time even by default counts as endless, whatever MaxTime is."""
        return self.minutes or (self.rules.partition.default_seconds or 0) // 60 or accounting.ENDLESS

    # The partition

    def barred(self) -> list[Obstacle]:
        """What is refused whatever EnforcePartLimits says. From 23.02 that setting decides about groups too."""
        site, partition = self.rules.site, self.rules.partition
        bars = {
            "closed": partition.is_root_only,
            "reservation": partition.needs_reservation and not self.asked.reservation,
            "groups": not site.is_at_least(23, 2) and not admission.admits_groups(partition, self.rules.person),
        }
        return [self._obstacle(rule) for rule, holds in bars.items() if holds]

    @cached_property
    def shut_out(self) -> list[Obstacle]:
        rules = self.rules
        account = rules.association.account if rules.association else self.asked.account or ""
        return admission.shut_out(rules.partition, rules.person, account.lower(), rules.qos.name)

    @cached_property
    def outside_partition(self) -> list[Obstacle]:
        rules, partition, flags = self.rules, self.rules.partition, self.rules.qos.flags
        count = self.demand.nodes
        is_timed = partition.max_seconds is not None and "PartitionTimeLimit" not in flags
        largest = {
            "wall": (self.minutes or 0, (partition.max_seconds or 0) // 60 if is_timed else None),
            "node": (self.asked.max_nodes or count, None if "PartitionMaxNodes" in flags else partition.max_nodes),
            "mem_per_node": (self._memory_per_node, resources.memory_setting(rules.site, partition, "Max")[1]),
        }
        found = [
            self._obstacle("partition_limit", amount, most, wanted)
            for amount, (wanted, most) in largest.items()
            if most is not None and wanted > most
        ]
        if count < partition.min_nodes and "PartitionMinNodes" not in flags:
            found.append(self._obstacle("MinTRES", "node", partition.min_nodes, count))
        if self.all_nodes and count > len(self.all_nodes) and not any(own.amount == "node" for own in found):
            found.append(self._obstacle("partition_limit", "node", len(self.all_nodes), count))
        return found

    @property
    def _memory_per_node(self) -> int:
        if self.asked.memory_mib == 0 and self.all_nodes:
            return self.all_nodes[0].memory_mib
        if self.asked.memory_per_cpu_mib and self.asked.max_nodes:
            tasks = max(self.asked.tasks_per_node or 1, math.ceil(self.demand.tasks / self.asked.max_nodes))
            return self.asked.memory_per_cpu_mib * tasks * (self.asked.cpus_per_task or 1)
        return self.demand.memory_per_node

    @cached_property
    def has_too_few_cpus(self) -> bool:
        """Slurm counts this among the partition's limits, and not as a lack of suitable nodes."""
        wanted, most, cpus = self.requested["cpu"], self.rules.partition.max_cpus_per_node, 0
        for node in self.all_nodes:
            cpus += min(node.cpus, most or node.cpus)
            if cpus >= wanted:
                return False
        return bool(self.all_nodes)

    # Its nodes

    @cached_property
    def _spread(self) -> list[Node]:
        return self.demand.spread(self.nodes, now=False)

    @cached_property
    def no_such_node(self) -> list[Obstacle]:
        """No single node would do."""
        demand, nodes, most_cpus = self.demand, self.nodes, self.rules.partition.max_cpus_per_node
        found = [] if self._spread or not nodes else self._larger_than_nodes()
        if most_cpus and demand.cpus_per_node > most_cpus:
            found.append(self._obstacle("partition_limit", "cpu_per_node", most_cpus, demand.cpus_per_node))
        return found

    def _larger_than_nodes(self) -> list[Obstacle]:
        demand, nodes = self.demand, self.nodes
        if not {feature for node in nodes for feature in node.features}.issuperset(demand.features):
            return [self._obstacle("feature")]
        gpus = max(node.count_gpus(self.asked.gpu_type) for node in nodes)
        largest = {
            "cpu_per_node": (demand.cpus_per_node, max(node.cpus for node in nodes)),
            "mem_per_node": (demand.memory_per_node, max(node.memory_mib for node in nodes)),
            "gpu_per_node": (demand.gpus_per_node if gpus else 0, gpus),
        }
        found = [self._obstacle("no_gpus")] if demand.gpus and not gpus else []
        return found + [
            self._obstacle("largest_node", amount, most, wanted)
            for amount, (wanted, most) in largest.items()
            if wanted > most
        ]

    @cached_property
    def does_not_fit(self) -> list[Obstacle]:
        return [self._obstacle("does_not_fit")] if self.nodes and not self._spread else []

    @cached_property
    def spread_too_wide(self) -> list[Obstacle]:
        """It named no number of nodes, and needs more than it may have."""
        count, partition = len(self._spread), self.rules.partition
        if partition.max_nodes is not None and self.demand.nodes <= partition.max_nodes < count:
            return [self._obstacle("partition_limit", "node", partition.max_nodes, count)]
        return []

    @property
    def is_outside_node_counts(self) -> bool:
        """Of the partition's MinNodes and MaxNodes."""
        partition, flags, count = self.rules.partition, self.rules.qos.flags, self.demand.nodes
        if count > MOST_NODES:
            return True
        if partition.max_nodes is not None and count > partition.max_nodes:
            return "PartitionMaxNodes" not in flags
        return bool(self.asked.max_nodes) and count < partition.min_nodes and "PartitionMinNodes" not in flags

    def is_within_node_limits(self, *, as_spread: bool) -> bool:
        count = len(self._spread) if as_spread else self.demand.nodes
        return all(count <= bound.most for bound in accounting.node_limits(self.rules.in_force))

    # Its start

    @cached_property
    def over_limits(self) -> list[Obstacle]:
        """What it is over by itself on empty nodes, and what it is over with the others on those that are free."""
        alone = [own for own in self._over_limits_on(self._spread) if not own.passes]
        return alone + [replace(own, passes=True) for own in self._over_limits_on(self._free or self._spread)]

    def _over_limits_on(self, nodes: Sequence[Node]) -> Iterator[Obstacle]:
        rules = self.rules
        amounts = resources.allocated(rules.site, rules.partition, self.asked, nodes) if nodes else self.requested
        return accounting.obstacles(rules, amounts, self.running_minutes, [node.name for node in nodes])

    @cached_property
    def _free(self) -> list[Node]:
        most = None if "PartitionMaxNodes" in self.rules.qos.flags else self.rules.partition.max_nodes
        # Under a limit on nodes, Slurm prefers those that count against it already.
        shared = [bound for bound in accounting.node_limits(self.rules.in_force) if bound.rule != "MaxTRES"]
        in_use = {name for bound in shared for held in self.rules.holdings(bound) for name in held.nodes}
        demand = replace(self.demand, cpus_taken=self._cpus_in_partition()) if self.demand.most_cpus else self.demand
        return demand.spread(self.nodes, now=True, most=most, preferred=in_use)

    def _cpus_in_partition(self) -> Counter[str]:
        """By node. The queue does not say how a job's cores are spread, so they are taken to be even."""
        taken = Counter[str]()
        for held in self.rules.site.holdings.get(("partition", self.rules.partition.name), []):
            taken.update({name: (held.amounts or {})["cpu"] // len(held.nodes) for name in held.nodes})
        return taken

    @cached_property
    def obstacles(self) -> list[Obstacle]:
        """Those that last, or if there are none, those that pass."""
        misfits = self.no_such_node or self.does_not_fit or self.spread_too_wide
        of_partition = self.shut_out or self.outside_partition or misfits
        lasting = [own for own in self.over_limits if not own.passes] + of_partition
        if lasting:
            return lasting
        waits = {"not_started": not self.rules.partition.starts_jobs, "no_room": self.nodes and not self._free}
        return self.over_limits + [replace(self._obstacle(rule), passes=True) for rule in waits if waits[rule]]

    def _obstacle(self, rule: str, amount: str = "", most: int = 0, wanted: int = 0) -> Obstacle:
        return Obstacle(rule, "partition", self.rules.partition.name, amount, most, wanted)
