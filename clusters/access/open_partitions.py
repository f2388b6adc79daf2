"""Finds the projects' partitions in which the scheduler would run a non-member's job."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from clusters.access.entitlements import accounts_under
from clusters.models import Cluster, Partition
from clusters.schedulers.values import AssociationSet


@dataclass(frozen=True)
class Ownership:
    """A partition, and the ways into it of all the projects that share it."""

    partition: Partition
    accounts: list[str]
    groups: list[str]
    other_accounts: list[str]
    """Those that it admits too, and that are no project's below its owners."""


def ownerships(cluster: Cluster) -> dict[str, Ownership]:
    owners, under, found = list(cluster.project_partitions.all()), accounts_under(cluster), {}
    for partition in cluster.partitions.filter(name__in=[owner.name for owner in owners]):
        rows = [owner for owner in owners if owner.name == partition.name]
        accounts, groups = sorted({row.account for row in rows} - {""}), sorted({row.group for row in rows} - {""})
        theirs = set(accounts).union(*(under[row.project_id] for row in rows))
        others = [name for name in partition.allowed_accounts if name not in theirs]
        found[partition.name] = Ownership(partition, accounts, groups, others)
    return found


def open_partitions(
    cluster: Cluster, associations: Collection[AssociationSet], granted: Collection[tuple[str, str, bool]]
) -> Iterator[str]:
    """`granted` has each grant's user in lower case, its account, and whether that is a group."""

    def is_shut_by_account(owned: Ownership) -> bool:
        """An owner's account may have sub-accounts, which open nothing while only members are in them."""
        if not cluster.enforces_accounts or set(owned.accounts).isdisjoint(owned.partition.allowed_accounts):
            return False
        if owned.other_accounts and not associations:
            return False
        users = {one.user.lower() for one in associations if one.account in owned.other_accounts}
        outsiders = {user for user in users if not any((user, name, False) in granted for name in owned.accounts)}
        return outsiders <= {cluster.operator.lower()}

    def is_shut(owned: Ownership) -> bool:
        if not cluster.dialect.has_accounts:
            return owned.partition.allowed_users is not None
        groups = set(owned.partition.allowed_groups)
        return (bool(groups) and groups <= set(owned.groups)) or is_shut_by_account(owned)

    return (name for name, owned in ownerships(cluster).items() if not is_shut(owned))
