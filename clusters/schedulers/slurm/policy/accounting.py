"""A job against the limits in force. Slurm compares them once at submission, and otherwise each time it might start."""

from collections.abc import Collection, Iterator, Sequence

from clusters.schedulers.associations import Amounts
from clusters.schedulers.slurm.policy import resources
from clusters.schedulers.slurm.policy.limits import Bound, Rules, without_replaced
from clusters.schedulers.slurm.policy.terms import Holding, Obstacle

ENDLESS = 2**32
"""Minutes, for a job with no time limit."""
ON_SUBMITTED = ("GrpSubmit", "MaxSubmit", "MaxSubmitPU", "MaxSubmitPA")
ON_RUNNING = ("GrpJobs", "MaxJobs", "MaxJobsPU", "MaxJobsPA")
ON_WALL = ("MaxWall", "GrpWall")
BUDGETS = ("GrpTRESMins", "GrpWall")
SHARED_RESOURCES = ("GrpTRES", "MaxTRESPU", "MaxTRESPA")
SHARED_MINUTES = ("GrpTRESRunMins", "MaxTRESRunMinsPU", "MaxTRESRunMinsPA")
SHARED = (*ON_RUNNING, *SHARED_RESOURCES, *SHARED_MINUTES)
ON_MINUTES = ("MaxTRESMins", "GrpTRESMins", *SHARED_MINUTES)
BEFORE_NODES_ARE_CHOSEN = (*ON_RUNNING, *ON_WALL)


def time_limit(rules: Rules, amounts: Amounts) -> int | None:
    """The minutes that its limits give a job which asks for none, where the partition has no default."""
    walls = sorted((bound for bound in _at_submission(rules) if bound.rule in ON_WALL), key=_order_of_walls)
    if not rules.denies_on_limit:
        # A QOS goes on lowering the time. An association only sets it.
        of_qos = [bound.most for bound in walls if bound.source == "qos"]
        return min(of_qos or [bound.most for bound in walls[:1]], default=None)
    on_minutes = (bound for bound in _at_submission(rules) if bound.rule in ON_MINUTES and amounts.get(bound.amount))
    allowed = [bound.most // amounts[bound.amount] for bound in on_minutes]
    return min([bound.most for bound in walls] + allowed, default=None)


def _order_of_walls(bound: Bound) -> tuple[bool, bool]:
    return not bound.is_own, bound.rule == "MaxWall"


def refusals(rules: Rules, amounts: Amounts, minutes: int, count: int) -> Iterator[Obstacle]:
    """What has sbatch refuse `count` such jobs."""
    for bound in _at_submission(rules):
        if bound.rule in ON_SUBMITTED:
            if count > bound.most:
                yield bound.obstacle(count)
            elif count + sum(held.count for held in rules.holdings(bound)) > bound.most:
                yield bound.obstacle(count, passes=True)
        elif rules.denies_on_limit and bound.rule not in ON_RUNNING:
            wanted = _wanted(bound, amounts, minutes)
            if _is_outside(bound, wanted):
                yield bound.obstacle(wanted)


def _at_submission(rules: Rules) -> list[Bound]:
    """Two things differ from the limits in force.

    A QOS's GrpTRES and MaxTRESPU are passed over together if the QOS before it set either. And of the accounts'
    limits on minutes, only the nearest is looked at.
    """
    kept, first_with = [], dict[tuple[str, str], tuple[str, str, bool]]()
    for bound in rules.declared:
        owner = bound.source, bound.name, bound.is_own
        if bound.source == "qos" and bound.rule in ("GrpTRES", "MaxTRESPU"):
            key = "paired", bound.amount
        elif bound.rule in (*BUDGETS, "GrpTRESRunMins"):
            key = bound.rule, bound.amount
        else:
            key = None
        if key is None or first_with.setdefault(key, owner) == owner:
            kept.append(bound)
    return without_replaced(kept)


def obstacles(rules: Rules, amounts: Amounts, minutes: int, nodes: Collection[str] = ()) -> Iterator[Obstacle]:
    """What keeps it from starting now, on `nodes`."""
    if "UsageFactorSafe" in rules.qos.flags:
        minutes = int(minutes * rules.qos.usage_factor)
    for bound in rules.in_force:
        wanted = _wanted(bound, amounts, minutes)
        if bound.rule in ON_SUBMITTED:
            continue
        if bound.rule in BUDGETS:
            yield from _over_budget(rules, bound, wanted)
        elif _is_outside(bound, wanted):
            yield bound.obstacle(wanted)
        elif wanted and bound.rule in SHARED and _with_others(rules, bound, wanted, nodes) > bound.most:
            yield bound.obstacle(wanted, passes=True)


def _over_budget(rules: Rules, bound: Bound, wanted: int) -> Iterator[Obstacle]:
    """Only under AccountingStorageEnforce=safe must the budget cover the whole job. Spending decays, or is reset."""
    is_safe = rules.site.enforces("safe")
    spent = bound.spent if rules.qos.usage_factor or bound.rule == "GrpWall" else 0
    if wanted and (not bound.most or (is_safe and wanted > bound.most)):
        yield bound.obstacle(wanted)
    elif wanted and (spent >= bound.most or (is_safe and spent + _with_others(rules, bound, wanted) > bound.most)):
        yield bound.obstacle(wanted, passes=True)


def _wanted(bound: Bound, amounts: Amounts, minutes: int) -> int:
    if bound.amount in ("jobs", "wall"):
        return minutes if bound.amount == "wall" else 1
    wanted = amounts.get(bound.amount, 0)
    if bound.rule == "MaxTRESPerNode":
        return wanted // max(amounts["node"], 1)
    return wanted * minutes if bound.rule in ON_MINUTES else wanted


def _is_outside(bound: Bound, wanted: int) -> bool:
    return wanted < bound.most if bound.rule == "MinTRES" else wanted > bound.most


def _with_others(rules: Rules, bound: Bound, wanted: int, nodes: Collection[str] = ()) -> int:
    """What the job and those that have started would have together. A node that they share counts once."""
    started = [held for held in rules.holdings(bound) if held.amounts]
    if bound.amount in ("jobs", "wall"):
        return wanted + (len(started) if bound.amount == "jobs" else 0)
    if bound.rule in ON_MINUTES:
        return wanted + sum(_minutes_held(rules, held, bound.amount) for held in started)
    if bound.amount == "node":
        in_use = {name for held in started for name in held.nodes}
        return len(in_use) + wanted - len(in_use.intersection(nodes))
    return wanted + sum(_held(rules, held, bound.amount) for held in started)


def _held(rules: Rules, held: Holding, amount: str) -> int:
    amounts = held.amounts or {}
    if amount == "billing":
        amounts = resources.billed(rules.site, rules.site.partitions.get(held.partition), amounts)
    return amounts.get(amount, 0)


def _minutes_held(rules: Rules, held: Holding, amount: str) -> int:
    qos = rules.site.qos.get(held.qos)
    if not rules.qos.usage_factor:
        return 0
    return int(_held(rules, held, amount) * held.minutes_left * (qos.usage_factor if qos else 1))


def node_limits(bounds: Sequence[Bound]) -> list[Bound]:
    """Those by which Slurm narrows its choice of nodes."""
    on_nodes = [bound for bound in bounds if bound.amount == "node" and bound.rule in ("MaxTRES", *SHARED_RESOURCES)]
    if any(bound.source == "qos" and bound.rule != "GrpTRES" for bound in on_nodes):
        return [bound for bound in on_nodes if bound.source == "qos" or bound.rule == "GrpTRES"]
    return on_nodes
