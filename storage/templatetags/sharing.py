"""The parts about project folders and shares, on the Storage page, a project's page and Files."""

from typing import Any

from django import template

from accounts.models import Project, User
from clusters.models import Cluster
from files.paths import RemotePath
from storage.models import ProjectFolder, Share
from storage.project_folders.asking import clusters_with_folders

register = template.Library()


@register.inclusion_tag("storage/_share_action.html")
def share_action(place: RemotePath) -> dict[str, Any]:
    return {"place": place}


@register.simple_tag
def shares_on(cluster: Cluster, user: User) -> dict[str, Any]:
    given = list(Share.objects.given_by(user).filter(owner__cluster=cluster))
    received = Share.objects.received_by(user).filter(owner__cluster=cluster)
    return {"given": given, "received": received, "is_settled": not any(share.is_under_way for share in given)}


@register.simple_tag
def folders_of(project: Project, user: User, manages: bool) -> dict[str, Any]:
    """`lacking` are the clusters on which they could ask for one."""
    rows = list(ProjectFolder.objects.visible_to(user).filter(project=project).select_related("cluster", "group"))
    may_ask = manages and not project.is_archived
    return {
        "rows": rows,
        "may_ask": may_ask,
        "lacking": clusters_with_folders().exclude(project_folders__project=project) if may_ask else [],
        "is_settled": not any(row.state == ProjectFolder.State.WANTED for row in rows),
    }
