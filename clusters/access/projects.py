"""Staff make projects, rename them, hand them over, and give them partitions."""

from collections.abc import Collection
from copy import copy
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from accounts.audit.changes import audited, difference, stored_values
from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, Project, Renewal, User
from accounts.models.audit import Changes
from accounts.models.project import validate_new_slug
from clusters.models import Cluster, Partition, ProjectPartition, Routine
from clusters.routines import request_run
from core.errors import atomic_or_conflict
from core.staff import require_staff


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
    """Raises ValidationError, having changed nothing. `project_partitions` are unsaved, and replace its own."""
    require_staff(actor)
    stored = Project.objects.select_for_update().filter(pk=project.pk).first()
    values, before = stored_values(project), Makeup.of(project)
    _store(project, stored)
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
    reconcile_everywhere()


@atomic_or_conflict()
def rename(project: Project, actor: User, name: str = "", slug: str = "") -> None:
    """The accounts and groups on the clusters are stored with the partitions, and keep their names."""
    require_staff(actor)
    project.lock()
    stored = copy(project)
    project.name, project.slug = name or project.name, slug or project.slug
    with audited(actor, AuditEvent.Action.PROJECT_SAVED, project):
        _store(project, stored)


@transaction.atomic
def hand_over(project: Project, actor: User, coordinators: Collection[User]) -> None:
    """They replace the present coordinators, who keep their memberships."""
    require_staff(actor)
    project.lock()
    if not coordinators or not all(person.is_active for person in coordinators):
        raise ValidationError(_("Choose at least one person, and only people whose accounts are open."))
    before = Makeup.of(project)
    project.coordinators.set(coordinators)
    after = Makeup.of(project)
    if changes := after.changes_since(before):
        people = before.coordinators ^ after.coordinators
        AuditEvent.record(actor, AuditEvent.Action.PROJECT_SAVED, project, changes=changes, people=people)
    tell_of_makeup(project, actor, before, after)


def _store(project: Project, stored: Project | None) -> None:
    """The short name that it had keeps leading to it. Whether it is archived is not the caller's to say."""
    if stored:
        project.archived_at, project.archive_reason = stored.archived_at, stored.archive_reason
    if not stored or stored.slug != project.slug:
        validate_new_slug(project.slug, stored)
        if Project.objects.filter(slug=project.slug).exists():
            raise ValidationError(_("Another project has this short name."))
    project.save()
    if stored and stored.slug != project.slug:
        project.former_slugs.filter(slug=project.slug).delete()
        project.former_slugs.create(slug=stored.slug)


def reconcile_everywhere() -> None:
    for cluster in Cluster.objects.connected():
        request_run(cluster, Routine.ACCESS)
        request_run(cluster, Routine.DRIFT)


def tell_of_makeup(project: Project, actor: User | None, before: Makeup, after: Makeup) -> None:
    """`actor` is None for a site file. What is changed in an archived project gives nobody anything."""
    if project.is_archived:
        return
    context: dict[str, Any] = {"project": project, "actor": actor, "caused_by": f"project {project.pk}"}
    renewals = Renewal.objects.pending().filter(membership__project=project)
    context["open_requests"] = project.memberships.pending().count() + renewals.count()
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
