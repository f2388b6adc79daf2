"""Checks one component against what the snapshot knows of the cluster. The scheduler has the last word."""

import difflib
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from clusters.capacity import Offer
from clusters.schedulers.scripts import Component, Problems, Reading
from clusters.templatetags.clusters import duration
from jobs.composer.composition import GPU_FIELDS, MEMORY_FIELDS
from jobs.composer.demand import Demand
from jobs.composer.fields import show_memory
from jobs.composer.workbench import Workbench

SHOWN: dict[str, Callable[[int], str]] = {
    "time_seconds": duration,
    "memory_mib": show_memory,
    "memory_per_node": show_memory,
}
# For each amount, the fields that it may come from.
SOURCES = {
    "time_seconds": ("time_seconds",),
    "nodes": ("nodes",),
    "cpus": ("cpus_per_task", "tasks", "tasks_per_node"),
    "cpus_per_node": ("cpus_per_task", "tasks_per_node"),
    "memory_mib": MEMORY_FIELDS,
    "memory_per_node": MEMORY_FIELDS,
    "gpus": GPU_FIELDS,
    "gpus_per_node": GPU_FIELDS,
}


def check(bench: Workbench, script: str, reading: Reading, patch: Callable[[str, int, dict[str, Any]], str]) -> None:
    def patch_component(index: int, **fields: Any) -> str:
        return patch(script, index, fields)

    for index, component in enumerate(reading.components):
        LimitCheck(bench, component, reading.problems, partial(patch_component, index)).run()


class AccessCheck:
    def __init__(self, bench: Workbench, asked: Component, problems: Problems, patch: Callable[..., str]) -> None:
        self.bench, self.asked, self.problems, self.patch = bench, asked, problems, patch

    def usable_offer(self) -> Offer | None:
        """The partition that the component goes to, if it is known and takes this person's jobs."""
        bench, asked, line = self.bench, self.asked, self.asked.line_of("partition")
        if not bench.offers:
            return None  # The cluster has not been read yet.
        # A PBS queue may be named with its server, which only the scheduler can resolve.
        names = asked.partition.split(",")[:20] if asked.partition and "@" not in asked.partition else []
        for name in names:
            if name not in bench.routes.partitions:
                self._require_among(
                    "partition",
                    name,
                    [offer.name for offer in bench.offers.values() if not offer.partition.is_routed_only],
                    can_fix=len(names) == 1,
                )
        offer = bench.offer_for(asked)
        if offer is None or offer.is_open:
            return offer
        entrance = next((other for other in bench.open_offers if offer.name in other.partition.destinations), None)
        if offer.partition.is_routed_only and entrance:
            fix = partial(self.patch, partition=entrance.name)
            self.problems.error(line, "pbs_routed_only", fix, partition=offer.name, nearest=entrance.name)
        elif offer.project and offer.partition.accepts_jobs:
            link = offer.project.get_absolute_url()
            self.problems.error(line, "partition_locked", partition=offer.name, project=offer.project, link=link)
        else:
            self.problems.error(line, "partition_closed", partition=offer.name)
        return None

    def _require_among(self, field: str, value: str, names: Collection[str], *, can_fix: bool = True) -> bool:
        if value in names:
            return True
        near = difflib.get_close_matches(value[:60], sorted(names), 1, 0.5)
        fix = partial(self.patch, **{field: near[0]}) if near and can_fix else None
        self.problems.error(
            self.asked.line_of(field), f"unknown_{field}", fix, value=value, nearest=near[0] if near else ""
        )
        return False


class LimitCheck(AccessCheck):
    """For Slurm."""

    @property
    def demand(self) -> Demand:
        return Demand(self.asked)

    def run(self) -> None:
        if self.asked.size:
            self._require_among("size", self.asked.size, self.bench.sizes)
        if (offer := self.usable_offer()) and self._check_account(offer):
            self._check_qos(offer)
            self._check_partition(offer)

    def _check_account(self, offer: Offer) -> bool:
        bench, asked = self.bench, self.asked
        if offer.account and bench.account_of(asked) not in offer.accounts:
            fix = partial(self.patch, account=offer.account)
            self.problems.error(
                asked.line_of("account", "partition"), "wrong_account", fix, partition=offer.name, nearest=offer.account
            )
            return False
        if asked.qos and bench.account_of(asked) in bench.login.accounts:
            self._require_among("qos", asked.qos.lower(), bench.qos_choices(asked))
        if asked.reservation and asked.reservation not in bench.reservation_choices(asked):
            # A warning, because one made in the last few minutes is not in the catalog yet.
            fix = partial(self.patch, reservation=None)
            self.problems.warn(asked.line_of("reservation"), "unknown_reservation", fix, value=asked.reservation)
        return True

    def _check_qos(self, offer: Offer) -> None:
        """Where both the job's QOS and the partition's set a limit, only one of them counts."""
        own, of_partition = self.bench.qos_of(self.asked), self.bench.qos.get(offer.partition.qos)
        order = [of_partition, own] if own and own.beats_partition_qos else [own, of_partition]
        deciding = {amount: qos for qos in order if qos for amount in qos.limits}
        for amount, qos in deciding.items():
            self._at_most(amount, qos.limits[amount], "over_qos_limit", qos=qos.name)

    def _check_partition(self, offer: Offer) -> None:
        partition, qos, asked = offer.partition, self.bench.qos_of(self.asked), self.asked
        limits = {
            "time_seconds": None if qos and qos.lifts_partition_time else partition.max_seconds,
            "nodes": partition.max_nodes,
            "cpus_per_node": partition.max_cpus_per_node,
            "memory_per_node": partition.max_memory_mib,
        }
        if shapes := self.bench.shapes(offer):
            # Its nodes do not exist yet, so only what the site has stated counts.
            named = [shape for shape in shapes if shape.constraint == (asked.constraint or shape.constraint)]
            if not named:
                self._require_among("constraint", asked.constraint or "", [shape.constraint for shape in shapes])
            elif most := min(
                filter(None, [named[0].max_nodes, named[0].max_nodes_per_job, limits["nodes"]]), default=None
            ):
                limits["nodes"] = most
        within = [
            self._at_most(amount, most, "over_partition_limit", partition=offer.name) for amount, most in limits.items()
        ]
        if all(within) and not shapes and offer.capacity.nodes:
            self._check_nodes(offer)

    def _check_nodes(self, offer: Offer) -> None:
        nodes, asked, where = offer.capacity.nodes, self.asked, {"partition": offer.name}
        features = {feature for node in nodes for feature in node.features}
        wanted = self.demand.features
        if not all(self._require_among("constraint", name, features, can_fix=len(wanted) == 1) for name in wanted[:20]):
            return
        if self.demand.gpus and not any(node.count_gpus(asked.gpu_type) for node in nodes):
            other = next(
                (o.name for o in self.bench.open_offers if self.demand.fits(o.capacity.nodes, now=False)), None
            )
            fix = partial(self.patch, partition=other) if other else None
            self.problems.error(
                asked.line_of(*GPU_FIELDS), "no_such_gpus", fix, model=asked.gpu_type or "", nearest=other, **where
            )
            return
        largest = {
            "cpus_per_node": max(node.cpus for node in nodes),
            "memory_per_node": max(node.memory_mib for node in nodes),
            "gpus_per_node": max(node.count_gpus(asked.gpu_type) for node in nodes),
        }
        fitting = [self._at_most(amount, most, "larger_than_any_node", **where) for amount, most in largest.items()]
        if (
            all(fitting)
            and self._at_most("nodes", len(nodes), "over_partition_limit", **where)
            and not self.demand.fits(nodes, now=False)
        ):
            self.problems.error(asked.line_of("tasks", "gpus", "nodes"), "does_not_fit", None, **where)

    def _at_most(self, amount: str, most: int | None, code: str, **details: str) -> bool:
        wanted = getattr(self.demand, amount)
        is_endless = amount == "time_seconds" and self.asked.time_seconds == 0
        if most is None or (wanted <= most and not is_endless):
            return True
        # The amount is a product of fields: scale down the first that can take it.
        values = [(name, value) for name in SOURCES[amount] if (value := getattr(self.asked, name)) is not None]
        smaller = next(({name: v} for name, value in values if (v := value * most // wanted if wanted else most)), None)
        show = SHOWN.get(amount, str)
        fix = partial(self.patch, **smaller) if smaller else None
        self.problems.error(self.asked.line_of(*SOURCES[amount]), code, fix, amount=amount, most=show(most), **details)
        return False
