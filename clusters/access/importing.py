"""Takes in a cluster that is already in use. Nothing on the cluster changes."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils.text import slugify

from accounts.models import AuditEvent, Project, User
from clusters.access import name_service
from clusters.connections import live, operator_shell
from clusters.models import Cluster, ImportedLogin, Login, ProjectPartition, Routine
from clusters.models.cluster import validate_unix_name
from clusters.projects import save_project, ways_in
from clusters.routines import request_run
from clusters.schedulers import SCHEDULERS

FIRST_UID, NOBODY = 1000, 65534


@dataclass(frozen=True)
class Found:
    user: name_service.UnixUser
    accounts: list[str]
    groups: list[str]
    is_known: bool


@dataclass(frozen=True)
class Survey:
    people: list[Found]
    projects: dict[str, list[ProjectPartition]]
    """By slug: one for each account or group that alone opens partitions which no project owns."""


def survey(cluster: Cluster) -> Survey:
    """For a web request. Raises ClusterError."""
    accounts, groups = defaultdict(list), defaultdict(list)
    restricting = {group for partition in cluster.partitions.all() for group in partition.allowed_groups}
    with live(cluster, operator_shell(cluster)) as shell:
        has_permits = cluster.keeps_history or not cluster.dialect.has_accounts
        for permit in SCHEDULERS[cluster.scheduler](shell).permits() if has_permits else []:
            accounts[permit.user].append(permit.account)
        for group, members in name_service.group_members(shell, restricting).items():
            for name in members:
                groups[name].append(group)
        users = name_service.users(shell)
        users |= name_service.users(shell, {*accounts, *groups} - users.keys())
    known = {*cluster.logins.exclude(state=Login.State.TAKEN).values_list("name", flat=True), cluster.operator}
    imported = set(cluster.imported.values_list("name", flat=True))
    people = [
        Found(user, sorted(accounts[name]), sorted(groups[name]), name in imported)
        for name, user in sorted(users.items())
        if name not in known and _is_a_persons(user)
    ]
    return Survey(people, _proposals(cluster))


@transaction.atomic
def take_in(cluster: Cluster, actor: User, found: Survey, left_out: Collection[str], projects: Collection[str]) -> int:
    """Safe to repeat. Gives how many accounts their owners can now claim."""
    if not actor.is_staff:
        raise PermissionDenied
    rows = [
        ImportedLogin(
            cluster=cluster, name=p.user.name, uid=p.user.uid, accounts=p.accounts, groups=p.groups, importer=actor
        )
        for p in found.people
        if p.user.name not in left_out
    ]
    cluster.imported.all().delete()
    ImportedLogin.objects.bulk_create(rows)
    for slug, shares in _proposals(cluster).items():
        if slug in projects:
            save_project(Project(slug=slug, name=slug), actor, [], shares)
    AuditEvent.record(actor, AuditEvent.Action.CLUSTER_IMPORTED, cluster.slug, " ".join(row.name for row in rows))
    request_run(cluster, Routine.DRIFT)
    return len(rows)


def _is_a_persons(user: name_service.UnixUser) -> bool:
    can_log_in = not re.search(r"/(nologin|false)$", user.shell)
    is_named_plainly = len(user.name) <= 64 and re.match(validate_unix_name.regex, user.name)
    return FIRST_UID <= user.uid != NOBODY and can_log_in and bool(is_named_plainly)


def _proposals(cluster: Cluster) -> dict[str, list[ProjectPartition]]:
    shares, proposals = list(cluster.project_partitions.all()), defaultdict(list)
    taken = {name for share in shares for name in (share.name, share.account, share.group) if name}
    slugs = set(Project.objects.values_list("slug", flat=True))
    for partition in cluster.partitions.all():
        ways = ways_in(partition) if partition.is_restricted and partition.name not in taken else []
        if len(ways) == 1 and taken.isdisjoint(ways[0]):
            account, group = ways[0]
            if (slug := slugify(account or group)[:50]) and slug not in slugs | {"new"}:
                proposals[slug].append(
                    ProjectPartition(cluster=cluster, name=partition.name, account=account, group=group)
                )
    return dict(proposals)
