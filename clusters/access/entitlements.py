"""The accounts and groups to which a project entitles its members. Touches only the database."""

from collections import defaultdict
from typing import NamedTuple

from accounts.models import Project
from accounts.models.project import lineage
from clusters.models import Cluster


class Entitlement(NamedTuple):
    cluster_id: int
    account: str
    is_group: bool


def entitlements_of(project: Project) -> set[Entitlement]:
    """For many projects, prefetch `accounts`, `partitions` and `unix_groups`."""
    found = {Entitlement(row.cluster_id, row.name, False) for row in project.accounts.all() if not row.is_for_partition}
    for row in project.partitions.all():
        found |= {Entitlement(row.cluster_id, row.account, False), Entitlement(row.cluster_id, row.group, True)}
    found |= {Entitlement(row.cluster_id, row.name, True) for row in project.unix_groups.all()}
    return {entitlement for entitlement in found if entitlement.account}


def project_giving(cluster: Cluster, name: str, *, is_group: bool) -> Project | None:
    """The one whose members get this account or group. A PBS queue that projects share is no single one's."""
    if cluster.dialect.has_accounts and not is_group:
        return Project.objects.filter(accounts__cluster=cluster, accounts__name=name).first()
    if is_group and (owner := Project.objects.filter(unix_groups__cluster=cluster, unix_groups__name=name).first()):
        return owner
    rows = cluster.project_partitions.filter(**{"group" if is_group else "account": name})
    projects = list(Project.objects.filter(pk__in=rows.values("project")))
    return projects[0] if len(projects) == 1 else None


def accounts_under(cluster: Cluster) -> dict[int, set[str]]:
    """By project id: its accounts, and those of the projects below it."""
    found = defaultdict(set)
    for name, *projects in cluster.project_accounts.values_list("name", *lineage("project")):
        for project_id in filter(None, projects):
            found[project_id].add(name)
    return found
