"""Moves a user's default account before it is removed.

Without a default, every job that names no account is refused. Newer releases of Slurm refuse the removal instead.
"""

from collections.abc import Collection

from clusters.models import Cluster
from clusters.schedulers.values import AssociationSet


def next_default(cluster: Cluster, remaining: Collection[AssociationSet]) -> str:
    """A lab's account comes before everyone's, which comes before one that only opens a project's partition."""
    for_partitions = set(cluster.project_accounts.filter(is_for_partition=True).values_list("name", flat=True))
    everyones = cluster.default_account
    best = min(remaining, key=lambda one: (one.blocked, one.account in for_partitions, one.account == everyones))
    return best.account
