"""Finds the projects' partitions in which the scheduler would run a non-member's job."""

from collections.abc import Collection, Iterator

from clusters.models import Cluster, Partition, ProjectPartition
from clusters.schedulers.values import Permit


def open_partitions(
    cluster: Cluster, permits: Collection[Permit], granted: Collection[tuple[str, str, bool]]
) -> Iterator[str]:
    """`granted` has each grant's user in lower case, its account, and whether that is a group."""
    partitions = {partition.name: partition for partition in cluster.partitions.all()}

    def admits_only_members(share: ProjectPartition, partition: Partition) -> bool:
        """The project's account may have sub-accounts, which open nothing while only members are in them."""
        if not (permits and cluster.enforces_accounts and share.account in partition.allowed_accounts):
            return False
        others = set(partition.allowed_accounts) - {share.account}
        users = {permit.user.lower() for permit in permits if permit.account in others}
        return all((user, share.account, False) in granted for user in users - {cluster.operator.lower()})

    for share in cluster.project_partitions.all():
        partition = partitions.get(share.name)
        if partition and share.is_open_in(partition) and not admits_only_members(share, partition):
            yield share.name
