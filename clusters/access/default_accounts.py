"""Moves a user's default account before it is removed.

Without a default, every job that names no account is refused. Newer releases of Slurm refuse the removal instead.
"""

from collections.abc import Collection

from clusters.models import Cluster
from clusters.schedulers.values import AssociationSet


def next_default(cluster: Cluster, remaining: Collection[AssociationSet]) -> str:
    """An account that the site gave them comes before everyone's, which comes before a project's."""
    of_projects = set(cluster.project_partitions.values_list("account", flat=True))
    everyones = cluster.default_account
    best = min(remaining, key=lambda one: (one.blocked, one.account in of_projects, one.account == everyones))
    return best.account
