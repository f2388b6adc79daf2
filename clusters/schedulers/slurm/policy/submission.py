"""Whether sbatch takes a job. Slurm stops at its first objection, so the order of these steps decides."""

from collections.abc import Sequence
from dataclasses import replace

from clusters.schedulers.scripts import Component
from clusters.schedulers.slurm.policy import accounting
from clusters.schedulers.slurm.policy.terms import Obstacle
from clusters.schedulers.slurm.policy.trial import Trial


def refusals(trials: Sequence[Trial], count: int) -> list[Obstacle]:
    """For `count` jobs that may each run in any of these partitions."""
    return _by_partitions(trials) or _by_limits(trials, count) or _by_nodes(trials)


def too_few_nodes(trials: Sequence[Trial], asked: Component) -> list[Obstacle]:
    """From 23.02 a job that names no number of nodes is first held against MinNodes as if it had asked for one."""
    site = trials[0].rules.site
    if asked.nodes or not site.is_at_least(23, 2) or site.settings.partition_limits == "NO":
        return []
    as_asked = (replace(trial, asked=replace(trial.asked, nodes=None)) for trial in trials)
    found = [[own for own in trial.outside_partition if own.rule == "MinTRES"] for trial in as_asked]
    return next(filter(None, found), []) if site.settings.partition_limits == "ALL" or all(found) else []


def _by_partitions(trials: Sequence[Trial]) -> list[Obstacle]:
    enforced = trials[0].rules.site.settings.partition_limits
    barred = [obstacle for trial in trials for obstacle in trial.barred()]
    if barred and (len(trials) == 1 or enforced != "NO"):
        return barred
    if enforced == "NO":
        return []
    found = [trial.shut_out or _outside(trial) for trial in trials]
    if enforced == "ALL" or all(found):
        return next(filter(None, found), [])
    return []


def _outside(trial: Trial) -> list[Obstacle]:
    if trial.has_too_few_cpus:
        return trial.outside_partition or trial.no_such_node or trial.does_not_fit
    return trial.outside_partition


def _by_limits(trials: Sequence[Trial], count: int) -> list[Obstacle]:
    """Its resources are counted once, with the first partition's defaults."""
    for trial in trials:
        if found := list(accounting.refusals(trial.rules, trials[0].requested, trial.minutes or 0, count)):
            return found
    return []


def _by_nodes(trials: Sequence[Trial]) -> list[Obstacle]:
    """Slurm tries to place the job in each partition in turn. If none will do, the last one's objection counts."""
    is_enforced = trials[0].rules.site.settings.partition_limits != "NO"
    # Whether it looks at the nodes of a partition whose limits the job is outside.
    tries_anyway = len(trials) > 1 or trials[0].rules.site.is_at_least(24, 11)
    found: list[Obstacle] = []
    for trial in trials:
        outside = trial.barred() or _outside(trial)
        if outside and (is_enforced or not tries_anyway):
            found = outside if is_enforced else []
        elif any(own.rule in accounting.BEFORE_NODES_ARE_CHOSEN for own in trial.over_limits):
            return []
        elif trial.shut_out:
            found = trial.shut_out if is_enforced else []
        elif not (found := _misfit(trial)):
            return []
    return found


def _misfit(trial: Trial) -> list[Obstacle]:
    """A job that a limit on nodes stops first is accepted, even if no nodes could ever hold it."""
    if early := [own for own in trial.no_such_node if _is_seen_early(trial, own)]:
        return early
    if not trial.is_within_node_limits(as_spread=False) or trial.is_outside_node_counts:
        return []
    if not trial.is_within_node_limits(as_spread=True):
        return [own for own in trial.over_limits if own.amount == "node"]
    return trial.no_such_node or trial.does_not_fit or trial.spread_too_wide


def _is_seen_early(trial: Trial, misfit: Obstacle) -> bool:
    """Slurm first sorts nodes by their features, cores and memory. It looks at GPUs only when it places the job."""
    if misfit.amount == "mem_per_node":
        return bool(trial.asked.memory_mib)
    return misfit.rule == "feature" or (misfit.rule, misfit.amount) == ("largest_node", "cpu_per_node")
