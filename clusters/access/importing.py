"""Takes in a cluster that is already in use. Nothing on the cluster changes."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils.text import slugify

from accounts.audit.changes import difference
from accounts.models import AuditEvent, FormerSlug, Project, User
from accounts.models.audit import Changes
from accounts.models.project import RESERVED_SLUGS
from clusters.access import drift, name_service
from clusters.access.projects import save_project, ways_in
from clusters.connections import operator_shell, request_shell
from clusters.models import Cluster, ImportedLogin, LeftOutLogin, Login, ProjectPartition, Routine
from clusters.models.cluster import validate_unix_name
from clusters.routines import request_run
from clusters.schedulers import SCHEDULERS

FIRST_UID, NOBODY = 1000, 65534
LEFT_OUT = "left out"


@dataclass(frozen=True)
class Found:
    user: name_service.UnixUser
    accounts: list[str]
    groups: list[str]
    is_known: bool
    was_left_out: bool


@dataclass(frozen=True)
class Survey:
    people: list[Found]
    projects: dict[str, list[ProjectPartition]]
    """By slug: one for each account or group that alone opens partitions which no project owns."""


@dataclass(frozen=True)
class Outcome:
    claimable: int
    changes: Changes
    """By login. None stands for one that the portal does not know."""
    projects: list[str]

    @property
    def names(self) -> dict[str, list[str]]:
        """The logins, by what became of them."""
        found = defaultdict(list)
        for name, (old, new) in self.changes.items():
            if new is None:
                found["gone"].append(name)
            elif new == LEFT_OUT:
                found["left_out"].append(name)
            else:
                found["imported" if old in (None, LEFT_OUT) else "updated"].append(name)
        return dict(found)


def survey(cluster: Cluster) -> Survey:
    """For a web request. Raises ClusterError."""
    accounts, groups = defaultdict(list), defaultdict(list)
    restricting = {group for partition in cluster.partitions.all() for group in partition.allowed_groups}
    with request_shell(cluster, operator_shell(cluster)) as shell:
        has_associations = cluster.keeps_history or not cluster.dialect.has_accounts
        for association in SCHEDULERS[cluster.scheduler](shell).associations() if has_associations else []:
            accounts[association.user].append(association.account)
        for group, members in name_service.group_members(shell, restricting).items():
            for name in members:
                groups[name].append(group)
        users = name_service.users(shell)
        users |= name_service.users(shell, {*accounts, *groups} - users.keys())
    known = {*cluster.logins.exclude(state=Login.State.TAKEN).values_list("name", flat=True), cluster.operator}
    imported = set(cluster.imported.values_list("name", flat=True))
    left_out = _left_out(cluster, users)
    people = [
        Found(user, sorted(accounts[name]), sorted(groups[name]), name in imported, name in left_out)
        for name, user in sorted(users.items())
        if name not in known and _is_a_persons(user)
    ]
    return Survey(people, _proposals(cluster))


@transaction.atomic
def import_accounts(
    cluster: Cluster,
    actor: User,
    found: Survey,
    left_out: Collection[str],
    projects: Collection[str],
    let_in: Collection[str] = (),
) -> Outcome:
    """Safe to repeat: an account that was left out before stays out, unless it is in `let_in`."""
    if not actor.is_staff:
        raise PermissionDenied
    Cluster.objects.select_for_update().get(pk=cluster.pk)
    names = {person.user.name for person in found.people}
    was_out = _left_out(cluster, names)
    is_out = (was_out - set(let_in)) | (names & set(left_out))
    before = _standings(cluster)
    cluster.left_out.all().delete()
    LeftOutLogin.objects.bulk_create(LeftOutLogin(cluster=cluster, name=name) for name in is_out)
    _store_imported(cluster, actor, [person for person in found.people if person.user.name not in is_out])
    made = {slug: project_partitions for slug, project_partitions in _proposals(cluster).items() if slug in projects}
    for slug, project_partitions in made.items():
        save_project(Project(slug=slug, name=slug), actor, [], project_partitions)
    changes = dict(sorted(difference(before, _standings(cluster)).items()))
    AuditEvent.record(actor, AuditEvent.Action.CLUSTER_IMPORTED, cluster, changes=changes)
    drift.mark_unclaimed(cluster)
    request_run(cluster, Routine.DRIFT)
    return Outcome(cluster.imported.count(), changes, list(made))


def _store_imported(cluster: Cluster, actor: User, people: list[Found]) -> None:
    importers = dict(cluster.imported.values_list("name", "importer"))
    cluster.imported.all().delete()
    ImportedLogin.objects.bulk_create(
        ImportedLogin(
            cluster=cluster,
            name=person.user.name,
            uid=person.user.uid,
            accounts=person.accounts,
            groups=person.groups,
            importer_id=importers.get(person.user.name, actor.pk),
        )
        for person in people
    )


def _left_out(cluster: Cluster, names: Collection[str]) -> set[str]:
    """Version 0.1 kept no ticks. After its import, each of `names` that is not imported may have had one."""
    imports = AuditEvent.objects.filter(action=AuditEvent.Action.CLUSTER_IMPORTED, subject=cluster.slug)
    if (last := imports.first()) and not last.subject_id:
        return set(names) - set(cluster.imported.values_list("name", flat=True))
    return set(cluster.left_out.values_list("name", flat=True))


def was_imported(cluster: Cluster) -> bool:
    return AuditEvent.objects.filter(action=AuditEvent.Action.CLUSTER_IMPORTED, subject=cluster.slug).exists()


def has_work(cluster: Cluster, found: Survey) -> bool:
    """An import also forgets the accounts that have gone from the cluster since the last one."""
    return bool(found.people or found.projects or _standings(cluster))


def _standings(cluster: Cluster) -> dict[str, str]:
    """For the audit log. An account that has been claimed is no longer the import's concern."""
    unclaimed = cluster.imported.exclude(name__in=cluster.logins.exclude(state=Login.State.TAKEN).values("name"))
    imported = {row.name: ", ".join([f"uid {row.uid}", *row.accounts, *row.groups]) for row in unclaimed}
    return imported | {row.name: LEFT_OUT for row in cluster.left_out.all()}


def _is_a_persons(user: name_service.UnixUser) -> bool:
    can_log_in = not re.search(r"/(nologin|false)$", user.shell)
    is_named_plainly = len(user.name) <= 64 and re.match(validate_unix_name.regex, user.name)
    return FIRST_UID <= user.uid != NOBODY and can_log_in and bool(is_named_plainly)


def _proposals(cluster: Cluster) -> dict[str, list[ProjectPartition]]:
    project_partitions, proposals = list(cluster.project_partitions.all()), defaultdict(list)
    taken = {
        name
        for project_partition in project_partitions
        for name in (project_partition.name, project_partition.account, project_partition.group)
        if name
    }
    slugs = {slug for model in (Project, FormerSlug) for slug in model.objects.values_list("slug", flat=True)}
    for partition in cluster.partitions.all():
        ways = ways_in(partition) if partition.is_restricted and partition.name not in taken else []
        if len(ways) == 1 and taken.isdisjoint(ways[0]):
            account, group = ways[0]
            if (slug := slugify(account or group)[:50]) and slug not in slugs | RESERVED_SLUGS:
                proposals[slug].append(
                    ProjectPartition(cluster=cluster, name=partition.name, account=account, group=group)
                )
    return dict(proposals)
