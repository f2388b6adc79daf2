"""Where setting an association's submit limits to 0 would not stop its jobs."""

from collections.abc import Callable

from clusters.schedulers.slurm import limits, partitions
from clusters.schedulers.slurm.commands import sacctmgr_rows
from clusters.schedulers.slurm.config import Config
from clusters.schedulers.values import AssociationSet
from clusters.shell import Shell


def block_tester(shell: Shell, config: Config) -> Callable[[AssociationSet], bool]:
    """Gives a function that says whether an association outlives its block.

    A QOS, the job's or the partition's, overrides an association's limit of the same kind.
    """
    if "limits" not in config.enforced:
        # If associations are not enforced either, removing one would stop nothing.
        return lambda _association: config.enforces_accounts
    rows = sacctmgr_rows(shell, ["qos"], ["Name", "GrpSubmit", "MaxSubmitPU", "MaxSubmitPA"])
    over_group = {name for name, for_all, _for_user, _for_account in rows if for_all}
    over_most = {name for name, _for_all, for_user, for_account in rows if for_user or for_account}
    if not (over_group and over_most):
        return lambda _association: False
    if "qos" not in config.enforced:
        return lambda _association: True

    of_partitions = {partition.qos for partition in partitions.list_partitions(shell)}
    usable: dict[tuple[str, str], set[str]] = {}
    for association in limits.list_associations(shell, config.cluster_name):
        usable.setdefault((association.user, association.account), set(of_partitions)).update(association.qos or [])

    def outlives_block(association: AssociationSet) -> bool:
        names = usable.get((association.user, association.account), of_partitions)
        return bool(names & over_group and names & over_most)

    return outlives_block
