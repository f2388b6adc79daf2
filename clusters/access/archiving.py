"""Staff archive a project, and restore it. Each is previewed first.

Archiving only ends the memberships. Reconciliation then takes away their grants, and reads the cluster back.
The project keeps its accounts and partitions, so they stay closed to everyone else, and its coordinators and history.
"""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce
from operator import or_

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.approvals import memberships
from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, Membership, Project, Renewal, User
from clusters.access.entitlements import entitlements_of
from clusters.access.projects import Makeup, reconcile_everywhere
from clusters.models import Drift, Grant, ProjectAccount, ProjectPartition
from core.errors import Conflict
from core.staff import require_staff

NOTHING = Q(pk__in=[])


@dataclass(frozen=True)
class Access:
    """A membership, and what it opens: the own accounts and partitions on clusters where the person has a login."""

    membership: Membership
    accounts: list[ProjectAccount]
    partitions: list[ProjectPartition]


@dataclass(frozen=True)
class ArchivePreview:
    losing: list[Access]
    requests: list[Membership]
    renewals: list[Renewal]
    staying: list[Drift]
    """Access that the portal did not grant, as the last comparison found it."""
    version: str


@dataclass(frozen=True)
class RestorePreview:
    returning: list[Access]
    expired: list[Membership]
    """Their expiry dates have passed meanwhile, so they do not come back."""
    coordinators: list[User]
    accounts: list[ProjectAccount]
    partitions: list[ProjectPartition]
    version: str


def preview_archive(project: Project) -> ArchivePreview:
    if project.is_archived:
        raise Conflict(_("%(project)s is already archived.") % {"project": project})
    if parts := ", ".join(map(str, project.children.active())):
        raise Conflict(_("First archive or move its sub-projects: %s.") % parts)
    makeup, rows = Makeup.of(project), list(_with_people(project.memberships.open()))
    losing = [_access(row, makeup) for row in rows if row.is_granted]
    requests = [row for row in rows if not row.is_granted]
    renewals = list(Renewal.objects.pending().filter(membership__project=project).select_related("user").order_by("pk"))
    version = _version(project, losing, [row.pk for row in requests], [row.pk for row in renewals])
    return ArchivePreview(losing, requests, renewals, not_granted(project), version)


@transaction.atomic
def archive(project: Project, actor: User, reason: str, version: str = "") -> None:
    """With the `version` of a preview, it refuses if that preview no longer holds."""
    require_staff(actor)
    project.lock()
    list(project.memberships.select_for_update().values("pk"))  # So that none is approved or renewed meanwhile.
    preview = preview_archive(project)
    _require_same(preview.version, version)
    project.archived_at, project.archive_reason = timezone.now(), reason
    project.save(update_fields=["archived_at", "archive_reason"])
    coordinators = list(project.coordinators.all())
    AuditEvent.record(actor, AuditEvent.Action.PROJECT_ARCHIVED, project, reason, people=coordinators)
    memberships.end_all(project, actor, reason)
    _tell_of_archiving(project, actor, preview, coordinators)
    reconcile_everywhere()


def preview_restore(project: Project) -> RestorePreview:
    if not project.is_archived:
        raise Conflict(_("%(project)s is not archived.") % {"project": project})
    if project.parent and project.parent.is_archived:
        raise Conflict(_("First restore %(project)s, of which it is part.") % {"project": project.parent})
    makeup, today = Makeup.of(project), timezone.localdate()
    ended = _with_people(project.memberships.filter(ended_with_project=True))
    returning = [_access(row, makeup) for row in ended.exclude(ends_on__lt=today)]
    coordinators = list(project.coordinators.all())
    version = _version(project, returning, [person.pk for person in coordinators])
    accounts, partitions = list(makeup.accounts.values()), list(makeup.project_partitions.values())
    expired = list(ended.filter(ends_on__lt=today))
    return RestorePreview(returning, expired, coordinators, accounts, partitions, version)


@transaction.atomic
def restore(project: Project, actor: User, leave_out: Collection[User] = (), version: str = "") -> None:
    """Members hear of it once the cluster takes their jobs again. Withdrawn requests do not come back."""
    require_staff(actor)
    project.lock()
    preview = preview_restore(project)
    _require_same(preview.version, version)
    project.archived_at, project.archive_reason = None, ""
    project.save(update_fields=["archived_at", "archive_reason"])
    AuditEvent.record(actor, AuditEvent.Action.PROJECT_RESTORED, project, people=preview.coordinators)
    returning = [access.membership for access in preview.returning if access.membership.user not in leave_out]
    memberships.bring_back(project, actor, returning)
    for person in preview.coordinators:
        _mail(project, actor, person, "project_restored", count=len(returning))
    reconcile_everywhere()


def grants_left(project: Project) -> QuerySet[Grant]:
    """A grant's row goes only when the cluster has been read back without it."""
    places = (
        Q(login__cluster=one.cluster_id, account=one.account, is_group=one.is_group) for one in entitlements_of(project)
    )
    # Members of another project may have the same PBS queue.
    left = Grant.objects.filter(reduce(or_, places, NOTHING), login__user__in=project.memberships.values("user"))
    return left.select_related("login__user", "login__cluster")


def not_granted(project: Project) -> list[Drift]:
    kinds = Drift.Kind
    places = [
        *(
            Q(cluster=cluster_id, place=name, kind=kinds.EXTRA_IN_GROUP if is_group else kinds.EXTRA_ASSOCIATION)
            for cluster_id, name, is_group in entitlements_of(project)
        ),
        *(Q(cluster=one.cluster_id, place=one.name, kind=kinds.OPEN_PARTITION) for one in project.partitions.all()),
    ]
    return list(Drift.objects.filter(reduce(or_, places, NOTHING)).select_related("cluster"))


def _with_people(rows: QuerySet[Membership]) -> QuerySet[Membership]:
    return rows.select_related("user").prefetch_related("user__logins").order_by("user__name", "pk")


def _access(membership: Membership, makeup: Makeup) -> Access:
    clusters = {login.cluster_id for login in membership.user.logins.all()}
    accounts = [one for one in makeup.accounts.values() if one.cluster_id in clusters]
    return Access(
        membership, accounts, [one for one in makeup.project_partitions.values() if one.cluster_id in clusters]
    )


def _version(project: Project, accesses: list[Access], *ids: list[int]) -> str:
    members = [(access.membership.pk, [one.name for one in access.partitions]) for access in accesses]
    makeup = Makeup.of(project)
    shown = (project.archived_at, makeup.account_labels, makeup.labels, members, ids)
    return hashlib.sha256(repr(shown).encode()).hexdigest()[:16]


def _require_same(present: str, seen: str) -> None:
    if seen and seen != present:
        raise Conflict(_("The project has changed since this preview, so nothing was done. Read the new preview."))


def _tell_of_archiving(project: Project, actor: User, preview: ArchivePreview, coordinators: list[User]) -> None:
    """One mail for each person, whatever their parts in the project."""
    members = {access.membership.user: access for access in preview.losing}
    applicants = {row.user for row in preview.requests} | {row.user for row in preview.renewals}
    for person in {*members, *applicants, *coordinators}:
        parts = {"was_member": person in members, "had_asked": person in applicants, "lost": members.get(person)}
        _mail(project, actor, person, "project_archived", **parts)


def _mail(project: Project, actor: User, person: User, template: str, **context: object) -> None:
    if person.is_active and person != actor:
        context |= {"project": project, "actor": actor}
        queue_mail(person.email, f"clusters/mail/{template}.txt", caused_by=f"project {project.pk}", **context)
