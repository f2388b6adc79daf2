"""Staff make projects, and give them partitions."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import PermissionDenied

from accounts.audit.changes import difference, stored_values
from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, Project, User
from accounts.models.audit import Changes
from clusters.models import Cluster, Partition, ProjectPartition, Routine
from clusters.routines import request_run
from core.errors import atomic_or_conflict


@dataclass(frozen=True)
class Makeup:
    """A project's coordinators and partitions at one moment."""

    coordinators: frozenset[User]
    project_partitions: dict[tuple[int, str], ProjectPartition]

    @classmethod
    def of(cls, project: Project) -> "Makeup":
        if not project.pk:
            return cls(frozenset(), {})
        project_partitions = project.partitions.select_related("cluster")
        return cls(
            frozenset(project.coordinators.all()),
            {
                (project_partition.cluster_id, project_partition.name): project_partition
                for project_partition in project_partitions
            },
        )

    @property
    def labels(self) -> list[str]:
        return [_label(project_partition) for project_partition in self.project_partitions.values()]

    def partitions_not_in(self, other: "Makeup") -> list[ProjectPartition]:
        return [
            project_partition
            for place, project_partition in self.project_partitions.items()
            if place not in other.project_partitions
        ]

    def changes_since(self, before: "Makeup") -> Changes:
        return difference(before._values(), self._values())

    def _values(self) -> dict[str, list[str]]:
        return {"coordinators": sorted(person.username for person in self.coordinators), "partitions": self.labels}


def ways_in(partition: Partition) -> list[tuple[str, str]]:
    """The accounts and groups, or pairs of both, by which the scheduler would admit a project's members."""
    cluster = partition.cluster
    if not cluster.dialect.has_accounts:
        return [(partition.name, "")]
    accounts = [name for name in partition.allowed_accounts if name != cluster.default_account]
    pairs = [(account, group) for account in accounts or [""] for group in partition.allowed_groups or [""]]
    return [pair for pair in pairs if any(pair)]


@atomic_or_conflict()
def save_project(
    project: Project, actor: User, coordinators: Collection[User], project_partitions: Collection[ProjectPartition]
) -> None:
    """Raises ValidationError, having changed nothing. `shares` are unsaved, and replace the project's own."""
    if not actor.is_staff:
        raise PermissionDenied
    values, before = stored_values(project), Makeup.of(project)
    project.save()
    project.coordinators.set(coordinators)
    project.partitions.all().delete()
    for project_partition in project_partitions:
        project_partition.project = project
        project_partition.full_clean()
        project_partition.save()
    after = Makeup.of(project)
    if changes := {**difference(values, stored_values(project)), **after.changes_since(before)}:
        people = before.coordinators ^ after.coordinators
        AuditEvent.record(actor, AuditEvent.Action.PROJECT_SAVED, project, changes=changes, people=people)
    tell_of_makeup(project, actor, before, after)
    for cluster in Cluster.objects.connected():
        request_run(cluster, Routine.ACCESS)
        request_run(cluster, Routine.DRIFT)


def tell_of_makeup(project: Project, actor: User | None, before: Makeup, after: Makeup) -> None:
    """`actor` is None for a site file."""
    context: dict[str, Any] = {"project": project, "actor": actor, "caused_by": f"project {project.pk}"}
    for person in (before.coordinators ^ after.coordinators) - {actor}:
        if person.is_active:
            queue_mail(person.email, "clusters/mail/coordinator.txt", is_named=person in after.coordinators, **context)
    context |= {"lost": before.partitions_not_in(after), "gained": after.partitions_not_in(before)}
    context["reopened"] = [
        project_partition
        for place, project_partition in after.project_partitions.items()
        if place in before.project_partitions and _label(project_partition) not in before.labels
    ]
    if context["lost"] or context["gained"] or context["reopened"]:
        members = User.objects.filter(memberships__in=project.memberships.granted())
        for person in {*members, *(before.coordinators & after.coordinators)} - {actor}:
            if person.is_active:
                queue_mail(
                    person.email, "clusters/mail/partitions.txt", has_none=not after.project_partitions, **context
                )


def _label(project_partition: ProjectPartition) -> str:
    ways = " + ".join(filter(None, (project_partition.account, project_partition.group)))
    return f"{project_partition.cluster.slug}/{project_partition.name} ({ways})"
