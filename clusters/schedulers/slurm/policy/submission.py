"""Whether sbatch takes a job. Slurm stops at its first objection, so the order of these steps decides."""

from collections.abc import Sequence
from dataclasses import replace

from clusters.schedulers.scripts import Component
from clusters.schedulers.slurm.policy import accounting
from clusters.schedulers.slurm.policy.placing import Placing, place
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
    as_asked = (replace(trial, least_nodes=None) for trial in trials)
    found = [[own for own in _outside(trial) if own.rule == "MinTRES"] for trial in as_asked]
    return next(filter(None, found), []) if site.settings.partition_limits == "ALL" or all(found) else []


def _is_list(trials: Sequence[Trial]) -> bool:
    """It stays one, even if all its partitions but one are closed."""
    return len(set((trials[0].written.partition or "").split(","))) > 1


def _by_partitions(trials: Sequence[Trial]) -> list[Obstacle]:
    enforced = trials[0].rules.site.settings.partition_limits
    barred = [obstacle for trial in trials for obstacle in trial.barred()]
    if barred and (not _is_list(trials) or enforced != "NO"):
        return barred
    if enforced == "NO":
        return []
    for check in (_not_admitted, _over_memory):
        found = [check(trial) for trial in trials]
        if any(found) if enforced == "ALL" else all(found):
            return next(filter(None, found))
    return _outside_all(trials)


def _not_admitted(trial: Trial) -> list[Obstacle]:
    return trial.shut_out or [own for own in _outside(trial) if own.amount != "mem_per_node"]


def _over_memory(trial: Trial) -> list[Obstacle]:
    is_named = trial.written.memory_mib is not None or trial.written.memory_per_cpu_mib
    return [own for own in trial.outside_partition if is_named and own.amount == "mem_per_node"]


def _outside_all(trials: Sequence[Trial]) -> list[Obstacle]:
    """Its time and its number of nodes must be within the widest of the limits, even of partitions that are down."""
    too_long = [[own for own in trial.outside_partition if own.amount == "wall"] for trial in trials]
    if trials[0].written.time_seconds is not None and all(too_long):
        return too_long[0]
    return trials[0].outside_partition if all(trial.is_outside_node_counts for trial in trials) else []


def _outside(trial: Trial) -> list[Obstacle]:
    """Slurm does not hold a job against the size and limits of a partition that is down."""
    if not trial.rules.partition.starts_jobs:
        return []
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
    """Slurm tries to place the job in each partition in turn, as if it were empty."""
    site = trials[0].rules.site
    if not _is_list(trials) and not site.is_at_least(24, 11):
        return _in_one(trials[0])
    return {"ALL": _in_all, "ANY": _in_any}.get(site.settings.partition_limits, _in_first)(trials)


def _in_one(trial: Trial) -> list[Obstacle]:
    outside = _outside(trial)
    placing = Placing(unsuited=outside) if outside else place(trial)
    return placing.misfit if trial.rules.site.settings.partition_limits == "NO" else placing.objections


def _in_all(trials: Sequence[Trial]) -> list[Obstacle]:
    """Every partition must allow it, but one with nodes for it is enough."""
    if found := [own for trial in trials for own in _outside(trial) or place(trial).unsuited]:
        return found
    misfits = [place(trial).misfit if trial.rules.partition.starts_jobs else [] for trial in trials]
    return misfits[-1] if all(misfits) else []


def _in_any(trials: Sequence[Trial]) -> list[Obstacle]:
    """A partition that is down is passed over, unless it is the last, where the job is left to wait."""
    if not (trials[-1].rules.partition.starts_jobs or trials[-1].shut_out):
        return []
    tried = [trial for trial in trials if trial.rules.partition.starts_jobs or trial.shut_out]
    found = [trial.shut_out or _outside(trial) or place(trial).objections for trial in tried]
    return found[-1] if all(found) else []


def _in_first(trials: Sequence[Trial]) -> list[Obstacle]:
    """Without EnforcePartLimits, it is refused only if no partition takes it and the last has no nodes for it."""
    placings = [place(trial) for trial in trials]
    is_last_down = not (trials[-1].rules.partition.starts_jobs or trials[-1].barred())
    return placings[-1].misfit if all(own.objections for own in placings) and not is_last_down else []
