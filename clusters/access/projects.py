"""Staff make projects, rename them, hand them over, and give them accounts and partitions."""

from collections.abc import Collection
from copy import copy
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from accounts.audit.changes import audited, difference, stored_values
from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, Project, Renewal, User
from accounts.models.audit import Changes
from accounts.models.project import validate_new_slug
from clusters.models import Cluster, Partition, ProjectAccount, ProjectPartition, Routine
from clusters.routines import request_run
from core.errors import atomic_or_conflict
from core.staff import require_staff


@dataclass(frozen=True)
class Makeup:
    """A project's coordinators, own accounts and partitions at one moment."""

    coordinators: frozenset[User]
    accounts: dict[tuple[int, str], ProjectAccount]
    project_partitions: dict[tuple[int, str], ProjectPartition]

    @classmethod
    def of(cls, project: Project) -> "Makeup":
        if not project.pk:
            return cls(frozenset(), {}, {})
        return cls(
            frozenset(project.coordinators.all()),
            {(row.cluster_id, row.name): row for row in project.accounts.own().select_related("cluster")},
            {(row.cluster_id, row.name): row for row in project.partitions.select_related("cluster")},
        )

    @property
    def labels(self) -> list[str]:
        return [_label(project_partition) for project_partition in self.project_partitions.values()]

    @property
    def account_labels(self) -> list[str]:
        return [f"{account.cluster.slug}/{account.name}" for account in self.accounts.values()]

    def partitions_not_in(self, other: "Makeup") -> list[ProjectPartition]:
        return [row for place, row in self.project_partitions.items() if place not in other.project_partitions]

    def accounts_not_in(self, other: "Makeup") -> list[ProjectAccount]:
        """Not one that opens a partition of the other, since its members have that account too."""
        held = {*other.accounts, *((row.cluster_id, row.account) for row in other.project_partitions.values())}
        return [row for place, row in self.accounts.items() if place not in held]

    def changes_since(self, before: "Makeup") -> Changes:
        return difference(before._values(), self._values())

    def _values(self) -> dict[str, list[str]]:
        coordinators = sorted(person.username for person in self.coordinators)
        return {"coordinators": coordinators, "accounts": self.account_labels, "partitions": self.labels}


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
    project: Project,
    actor: User,
    coordinators: Collection[User],
    project_partitions: Collection[ProjectPartition],
    accounts: Collection[ProjectAccount] | None = None,
) -> None:
    """Raises ValidationError, having changed nothing. The partitions and accounts are unsaved, and replace its own.

    With None, its own accounts stay.
    """
    require_staff(actor)
    stored = Project.objects.select_for_update().filter(pk=project.pk).first()
    values, before = stored_values(project), Makeup.of(project)
    _store(project, stored)
    project.coordinators.set(coordinators)
    if accounts is not None:
        project.accounts.update(is_for_partition=True)
        for account in accounts:
            add_own_account(project, account.cluster, account.name)
    project.partitions.all().delete()
    for project_partition in project_partitions:
        project_partition.project = project
        project_partition.full_clean()
        project_partition.save()
    after = settle_makeup(project, before)
    if changes := {**difference(values, stored_values(project)), **after.changes_since(before)}:
        people = before.coordinators ^ after.coordinators
        AuditEvent.record(actor, AuditEvent.Action.PROJECT_SAVED, project, changes=changes, people=people)
    tell_of_makeup(project, actor, before, after)
    reconcile_everywhere()


def add_own_account(project: Project, cluster: Cluster, name: str) -> None:
    """Raises ValidationError. The caller has checked the actor."""
    account = project.accounts.filter(cluster=cluster, name=name).first()
    account = account or ProjectAccount(project=project, cluster=cluster, name=name)
    account.is_for_partition = False
    account.clean_fields()
    account.clean()
    account.save()


def settle_makeup(project: Project, before: Makeup) -> Makeup:
    """The last step of any change to its accounts or partitions. Gives what it is made of now."""
    opening = project.partitions.filter(cluster=OuterRef("cluster"), account=OuterRef("name"))
    project.accounts.filter(~Exists(opening), is_for_partition=True).delete()
    after = Makeup.of(project)
    if after.accounts_not_in(before) or set(after.labels) - set(before.labels):
        # Staff have decided on more than anyone had, so it is the portal's to grant.
        project.memberships.update(is_adopted=False)
    return after


def check_parent(project: Project) -> None:
    """Raises ValidationError. The locks keep two changes at once from making a circle."""
    above, locked = project.parent, [project]
    while above and above not in locked:
        above.lock()
        locked.append(above)
        above = above.parent
    project.clean()


@atomic_or_conflict()
def rename(project: Project, actor: User, name: str = "", slug: str = "") -> None:
    """The accounts and groups on the clusters keep their names."""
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
    check_parent(project)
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
    # The scheduler still admits an account that stays the project's.
    lost = [row for row in before.partitions_not_in(after) if (row.cluster_id, row.account) not in after.accounts]
    kept = [row for place, row in after.project_partitions.items() if place in before.project_partitions]
    reopened = [row for row in kept if _label(row) not in before.labels]
    news: dict[str, dict[str, Any]] = {
        "partitions": {"lost": lost, "gained": after.partitions_not_in(before), "reopened": reopened},
        "accounts": {"lost": before.accounts_not_in(after), "gained": after.accounts_not_in(before)},
    }
    context["has_none"] = not (after.project_partitions or after.accounts)
    members = User.objects.filter(memberships__in=project.memberships.granted())
    for kind in (kind for kind, changes in news.items() if any(changes.values())):
        for person in {*members, *(before.coordinators & after.coordinators)} - {actor}:
            if person.is_active:
                queue_mail(person.email, f"clusters/mail/{kind}.txt", **context, **news[kind])


def _label(project_partition: ProjectPartition) -> str:
    ways = " + ".join(filter(None, (project_partition.account, project_partition.group)))
    return f"{project_partition.cluster.slug}/{project_partition.name} ({ways})"
