"""Finds the projects' partitions in which the scheduler would run a non-member's job."""

from collections.abc import Collection, Iterator

from clusters.models import Cluster, Partition, ProjectPartition
from clusters.schedulers.values import AssociationSet


def open_partitions(
    cluster: Cluster, associations: Collection[AssociationSet], granted: Collection[tuple[str, str, bool]]
) -> Iterator[str]:
    """`granted` has each grant's user in lower case, its account, and whether that is a group."""
    partitions = {partition.name: partition for partition in cluster.partitions.all()}

    def admits_only_members(project_partition: ProjectPartition, partition: Partition) -> bool:
        """The project's account may have sub-accounts, which open nothing while only members are in them."""
        if not (associations and cluster.enforces_accounts and project_partition.account in partition.allowed_accounts):
            return False
        others = set(partition.allowed_accounts) - {project_partition.account}
        users = {association.user.lower() for association in associations if association.account in others}
        return all((user, project_partition.account, False) in granted for user in users - {cluster.operator.lower()})

    for project_partition in cluster.project_partitions.all():
        partition = partitions.get(project_partition.name)
        if (
            partition
            and project_partition.is_open_in(partition)
            and not admits_only_members(project_partition, partition)
        ):
            yield project_partition.name
