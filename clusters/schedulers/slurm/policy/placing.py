"""How far Slurm gets when it tries to place a job on a partition's nodes, as select_nodes() does."""

from dataclasses import dataclass, field

from clusters.schedulers.slurm.policy import accounting
from clusters.schedulers.slurm.policy.terms import Obstacle
from clusters.schedulers.slurm.policy.trial import Trial


@dataclass(frozen=True)
class Placing:
    """A job that a limit stops first meets with no objection, even if no nodes could ever hold it."""

    unsuited: list[Obstacle] = field(default_factory=list)
    """The partition does not allow it."""
    misfit: list[Obstacle] = field(default_factory=list)
    """The partition's nodes cannot hold it."""
    picks_nodes: bool = False
    """Slurm got as far as choosing among the nodes."""

    @property
    def objections(self) -> list[Obstacle]:
        return self.unsuited or self.misfit


def place(trial: Trial, *, later: bool = False) -> Placing:
    """Now, or else `later`, when other jobs have ceased to count against its limits."""
    stopping = [own for own in trial.over_limits if own.rule in accounting.BEFORE_NODES_ARE_CHOSEN]
    if any(not (later and own.passes) for own in stopping):
        return Placing()
    if trial.shut_out:
        return Placing(unsuited=trial.shut_out)
    if early := [own for own in trial.no_such_node if _is_seen_early(trial, own)]:
        return Placing(misfit=early)
    if not trial.is_within_node_limits(as_spread=False):
        return Placing()
    if trial.is_outside_node_counts:
        return Placing(unsuited=trial.outside_partition or trial.barred())
    if not trial.is_within_node_limits(as_spread=True):
        return Placing(misfit=[own for own in trial.over_limits if own.amount == "node"], picks_nodes=True)
    return Placing(misfit=trial.no_such_node or trial.does_not_fit or trial.spread_too_wide, picks_nodes=True)


def _is_seen_early(trial: Trial, misfit: Obstacle) -> bool:
    """Slurm first sorts nodes by their features, cores and memory. It looks at GPUs only when it places the job."""
    if misfit.amount == "mem_per_node":
        return bool(trial.asked.memory_mib)
    return misfit.rule == "feature" or (misfit.rule, misfit.amount) == ("largest_node", "cpu_per_node")
