from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from django import template

from accounts.models import Membership, Project, User
from clusters.access.entitlements import entitlements_of
from clusters.models import (
    Announcement,
    Cluster,
    Drift,
    Grant,
    Login,
    ProjectAccount,
    ProjectPartition,
    QueueEntry,
    Routine,
)
from clusters.schedulers.values import JobState
from clusters.snapshot.capacity import PartitionAccess
from clusters.snapshot.privacy import Sight
from clusters.snapshot.visibility import QueueReader
from clusters.words import job_states, trouble
from clusters.words.time_ranges import time_range
from core import formats

register = template.Library()

SHOWN_JOBS = 50

Owned = TypeVar("Owned", ProjectAccount, ProjectPartition)

register.filter(job_states.wait_reason)
register.filter(job_states.ending)
register.filter(formats.amounts)
register.filter(formats.duration)
register.filter(formats.gib)
register.filter(formats.seconds_until)
register.filter(time_range)
register.filter("trouble", trouble.in_words)


@register.simple_tag(takes_context=True)
def current_announcements(context: template.Context, cluster: Cluster | None = None) -> Iterable[Announcement]:
    current = Announcement.objects.current(context.get("user")).select_related("cluster")
    return current.about(cluster) if cluster else current


@register.simple_tag
def visible_cluster_ids(user: User) -> set[int]:
    return set(Cluster.objects.visible_to(user).values_list("pk", flat=True))


@register.filter
def on_clusters(rows: Iterable[Owned], cluster_ids: set[int]) -> list[Owned]:
    return [row for row in rows if row.cluster_id in cluster_ids]


@register.simple_tag
def sight_of(cluster: Cluster, user: User) -> Sight:
    return Sight(cluster, user)


@register.simple_tag
def offers_seen(cluster: Cluster, offers: list[PartitionAccess], user: User) -> list[PartitionAccess]:
    """The partitions that the person may see, each with the counts of the jobs that they may see."""
    reader, seen = QueueReader(cluster, user), []
    for offer in reader.sight.among(offers):
        if not offer.partition.is_routed_only:
            counts = reader.count_jobs({offer.name, *(end.name for end in offer.destinations)})
            seen.append(replace(offer, running=counts["running"], waiting=counts["waiting"]))
    return seen


@register.simple_tag
def default_grant(login: Login) -> Grant | None:
    """The one that a new login waits for: everyone's account, or in its place a project's."""
    grants = login.grants.filter(is_group=False)
    if login.origin == Login.Origin.CREATED and login.needs_default_account is False:
        return grants.first()
    return grants.filter(account=login.cluster.default_account).first()


@register.simple_tag
def grants_for(membership: Membership) -> list[Grant]:
    if membership.is_superseded or membership.state == Membership.State.DECLINED:
        return []
    places = entitlements_of(membership.project)
    grants = Grant.objects.filter(login__user=membership.user).select_related("login__cluster")
    return [grant for grant in grants if (grant.login.cluster_id, grant.account, grant.is_group) in places]


@register.simple_tag
def machines_of(project: Project, user: User) -> list[tuple[ProjectPartition, bool, list[QueueEntry]]]:
    """For each partition, whether it is in fact open, and what the user may see running there."""

    def running_in(project_partition: ProjectPartition) -> list[QueueEntry]:
        reader = QueueReader(project_partition.cluster, user)
        return reader.shown(reader.find({"partition": project_partition.name, "state": JobState.RUNNING})[:SHOWN_JOBS])

    visible = Cluster.objects.visible_to(user)
    return [
        (
            project_partition,
            project_partition.cluster.drift.filter(
                kind=Drift.Kind.OPEN_PARTITION, place=project_partition.name
            ).exists(),
            running_in(project_partition),
        )
        for project_partition in project.partitions.filter(cluster__in=visible).select_related("cluster")
    ]


@register.simple_tag
def access_error(cluster: Cluster) -> str:
    """Why no decision is reaching the cluster, if that is so."""
    return cluster.routines.filter(name=Routine.ACCESS).values_list("error", flat=True).first() or ""
