"""Checks one component against what the snapshot knows of the cluster. The scheduler has the last word."""

import difflib
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from clusters.schedulers.demand import Demand
from clusters.schedulers.scripts import Component, Problems, Reading
from clusters.schedulers.slurm.policy import Judgement, Obstacle, Outcome
from clusters.schedulers.slurm.policy.accounting import ENDLESS, ON_MINUTES
from clusters.snapshot.capacity import PartitionAccess
from jobs.composer.checks import variables
from jobs.composer.composition import GPU_FIELDS, MEMORY_FIELDS
from jobs.composer.context import ComposerContext
from jobs.composer.fields import show_memory
from jobs.detail import obstacles

# For each amount, the fields that it may come from.
SOURCES = {
    "wall": ("time_seconds",),
    "node": ("nodes",),
    "cpu": ("cpus_per_task", "tasks", "tasks_per_node"),
    "cpu_per_node": ("cpus_per_task", "tasks_per_node"),
    "mem": MEMORY_FIELDS,
    "mem_per_node": MEMORY_FIELDS,
    "gres/gpu": GPU_FIELDS,
    "gpu_per_node": GPU_FIELDS,
    "jobs": ("array",),
}
# The names that messages have for them.
ON_A_NODE = {"cpu_per_node": "cpus_per_node", "mem_per_node": "memory_per_node", "gpu_per_node": "gpus_per_node"}


def check(
    context: ComposerContext, script: str, reading: Reading, patch: Callable[[str, int, dict[str, Any]], str]
) -> None:
    def patch_component(index: int, **fields: Any) -> str:
        return patch(script, index, fields)

    for index, component in enumerate(variables.as_submitted(context, script, reading)):
        LimitCheck(context, component, reading.problems, partial(patch_component, index)).run()


class AccessCheck:
    def __init__(
        self, context: ComposerContext, asked: Component, problems: Problems, patch: Callable[..., str]
    ) -> None:
        self.context, self.asked, self.problems, self.patch = context, asked, problems, patch

    def usable_offer(self) -> PartitionAccess | None:
        """The partition that the component goes to, if it is known and takes this person's jobs."""
        context, asked, line = self.context, self.asked, self.asked.line_of("partition")
        if not context.offers:
            return None  # The cluster has not been read yet.
        # A PBS queue may be named with its server, which only the scheduler can resolve.
        names = asked.partition.split(",")[:20] if asked.partition and "@" not in asked.partition else []
        for name in names:
            if name not in context.routes.partitions:
                self._require_among(
                    "partition",
                    name,
                    [offer.name for offer in context.offers.values() if not offer.partition.is_routed_only],
                    can_fix=len(names) == 1,
                )
        offer = context.offer_for(asked)
        if offer is None or offer.is_open:
            return offer
        entrance = next((other for other in context.open_offers if offer.name in other.partition.destinations), None)
        if offer.partition.is_routed_only and entrance:
            fix = partial(self.patch, partition=entrance.name)
            self.problems.error(line, "pbs_routed_only", fix, partition=offer.name, nearest=entrance.name)
        elif offer.project and offer.project.is_archived:
            self.problems.error(line, "project_archived", partition=offer.name, project=offer.project)
        elif offer.project and offer.partition.accepts_jobs:
            link = offer.project.get_absolute_url()
            self.problems.error(line, "partition_locked", partition=offer.name, project=offer.owners, link=link)
        elif others := context.open_offers:
            other = next((own for own in others if own.partition.is_default), others[0])
            fix = partial(self.patch, partition=other.name)
            self.problems.error(line, "partition_closed", fix, partition=offer.name, nearest=other.name)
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
    """Puts Slurm's verdict on the lines that it concerns, each with a fix where there is one."""

    def run(self) -> None:
        context, asked = self.context, self.asked
        if asked.size:
            self._require_among("size", asked.size, context.sizes)
        offer = self.usable_offer()
        if not context.offers or (context.offer_for(asked) and not offer):
            return
        if offer and offer.project and offer.account and context.account_of(asked) not in offer.accounts:
            self._ask_for_account(offer)
            return
        if asked.reservation and asked.reservation not in context.reservation_choices(asked):
            # A warning, because one made in the last few minutes is not in the catalog yet.
            fix = partial(self.patch, reservation=None)
            self.problems.warn(asked.line_of("reservation"), "unknown_reservation", fix, value=asked.reservation)
        verdict = context.verdict(asked)
        for obstacle in _tightest(verdict.obstacles):
            self._report(obstacle, verdict)
        if offer and context.shapes(offer):
            self._check_shapes(offer)

    def _report(self, obstacle: Obstacle, verdict: Judgement) -> None:
        asked, rule, offer = self.asked, obstacle.rule, self.context.offers.get(verdict.partition)
        if rule in ("partition", "no_room", "not_started"):
            return  # An unknown partition has been named already, and a wait for nodes is no mistake.
        if rule == "account" and offer and offer.account:
            self._ask_for_account(offer)
        elif rule == "qos":
            self._ask_for_qos(obstacle)
        elif rule in ("feature", "no_gpus", "largest_node", "does_not_fit"):
            self._report_misfit(obstacle)
        elif obstacle.passes:
            # The queue may have changed since the poll, so even a refusal is only a warning.
            code = "refused_for_now" if verdict.outcome is Outcome.REFUSED else "limit_reached"
            self.problems.warn(asked.line_of("qos", "account", "partition"), code, words=obstacles.describe(obstacle))
        else:
            code = "never_starts" if verdict.outcome is Outcome.NEVER else "over_limit"
            self.problems.error(self._line(obstacle), code, self._less(obstacle), words=obstacles.describe(obstacle))

    def _ask_for_account(self, offer: PartitionAccess) -> None:
        line, fix = self.asked.line_of("account", "partition"), partial(self.patch, account=offer.account)
        self.problems.error(line, "wrong_account", fix, partition=offer.name, nearest=offer.account)

    def _ask_for_qos(self, obstacle: Obstacle) -> None:
        asked, choices = self.asked, self.context.qos_choices(replace(self.asked, partition=obstacle.name))
        if asked.qos:
            self._require_among("qos", asked.qos.lower(), choices)
        elif choices:
            fix = partial(self.patch, qos=choices[0])
            self.problems.error(
                asked.line_of("partition"), "needs_qos", fix, partition=obstacle.name, nearest=choices[0]
            )
        else:
            self.problems.error(asked.line_of("account", "partition"), "over_limit", words=obstacles.describe(obstacle))

    def _report_misfit(self, obstacle: Obstacle) -> None:
        asked, demand, where = self.asked, Demand(self.asked), {"partition": obstacle.name}
        if obstacle.rule == "feature":
            features = {feature for node in self.context.site.nodes[obstacle.name] for feature in node.features}
            missing = next((name for name in demand.features if name not in features), asked.constraint or "")
            self._require_among("constraint", missing, features, can_fix=len(demand.features) == 1)
        elif obstacle.rule == "no_gpus":
            other = next((o.name for o in self.context.open_offers if demand.fits(o.capacity.nodes, now=False)), None)
            fix = partial(self.patch, partition=other) if other else None
            self.problems.error(
                asked.line_of(*GPU_FIELDS), "no_such_gpus", fix, model=asked.gpu_type or "", nearest=other, **where
            )
        elif obstacle.rule == "largest_node":
            most = show_memory(obstacle.most) if obstacle.amount == "mem_per_node" else obstacle.most
            line, less, amount = self._line(obstacle), self._less(obstacle), ON_A_NODE[obstacle.amount]
            self.problems.error(line, "larger_than_any_node", less, amount=amount, most=most, **where)
        else:
            self.problems.error(asked.line_of("tasks", "gpus", "nodes"), "does_not_fit", None, **where)

    def _check_shapes(self, offer: PartitionAccess) -> None:
        """Its nodes do not exist yet, so only what the site has stated counts."""
        asked, shapes, count = self.asked, self.context.shapes(offer), Demand(self.asked).nodes
        named = [shape for shape in shapes if shape.constraint == (asked.constraint or shape.constraint)]
        if not named:
            self._require_among("constraint", asked.constraint or "", [shape.constraint for shape in shapes])
        elif count > (most := min(filter(None, [named[0].max_nodes, named[0].max_nodes_per_job]), default=count)):
            obstacle = Obstacle("partition_limit", "partition", offer.name, "node", most, count)
            self._report(obstacle, Judgement(Outcome.REFUSED))

    def _line(self, obstacle: Obstacle) -> int:
        return self.asked.line_of(*_sources(obstacle), "qos", "account", "partition")

    def _less(self, obstacle: Obstacle) -> Callable[[], str] | None:
        """The amount is a product of fields: scale down the first that can take it."""
        if obstacle.amount == "wall" and obstacle.most:
            return partial(self.patch, time_seconds=obstacle.most * 60)
        if obstacle.wanted <= obstacle.most or obstacle.wanted >= ENDLESS:
            return None
        for name in _sources(obstacle):
            value = getattr(self.asked, name)
            smaller = value * obstacle.most // obstacle.wanted if isinstance(value, int) else 0
            if smaller := smaller // 60 * 60 if name == "time_seconds" else smaller:
                return partial(self.patch, **{name: smaller})
        return None


def _sources(obstacle: Obstacle) -> Sequence[str]:
    return SOURCES["wall"] if obstacle.rule in ON_MINUTES else SOURCES.get(obstacle.amount.partition(":")[0], ())


def _tightest(found: Sequence[Obstacle]) -> list[Obstacle]:
    """Of several limits on the same thing, the one that leaves least."""
    kept: dict[object, Obstacle] = {}
    for obstacle in sorted(found, key=lambda own: (own.passes, own.most / (own.wanted or 1))):
        kept.setdefault(_sources(obstacle) or obstacle.rule, obstacle)
    return list(kept.values())
