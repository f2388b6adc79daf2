"""Compares a cluster with the decisions, in a fixed number of commands, and mends what staff ask it to."""

from collections.abc import Iterator

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.approvals import memberships
from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, Project, User
from clusters.access import name_service
from clusters.access.default_accounts import next_default
from clusters.access.entitlements import project_giving
from clusters.access.grants import adopted_grants, mark_unwanted, remember_group, wanted_grants
from clusters.access.open_partitions import open_partitions
from clusters.access.reconcile import manages_associations
from clusters.access.site_commands import ask_helper
from clusters.access.specs import IN_DOUBT
from clusters.connections import operator_scheduler, operator_shell
from clusters.encryption import new_encrypted_key
from clusters.models import Cluster, Drift, Grant, Login, Routine
from clusters.models.projects import groups_by_project
from clusters.powers import survey
from clusters.routines import request_run, routine
from clusters.shell import CommandFailed
from core.errors import Conflict

AT_REST_SECONDS = 900
WHILE_FIXING_SECONDS = 60

Kind = Drift.Kind
Difference = tuple[str, str, str]
"""Its kind, name and place."""


@routine(Routine.DRIFT)
def compare(cluster: Cluster) -> float:
    if cluster.is_shared:
        return AT_REST_SECONDS
    if not cluster.last_poll.succeeded_at:
        return WHILE_FIXING_SECONDS
    powerful: set[Difference] = {(Kind.POWER_UNDER_CA, name, "") for name in survey.sweep(cluster)}
    found = set(_differences(cluster))
    asked = [row for row in cluster.drift.exclude(fix_asked_by=None) if (row.kind, row.name, row.place) in found]
    for row in asked:
        _remove_stranger(row)
    _store(cluster, (set(_differences(cluster)) if asked else found) | powerful)
    return WHILE_FIXING_SECONDS if asked else AT_REST_SECONDS


def can_fix(row: Drift, *, has_login: bool) -> bool:
    if row.kind == Kind.EXTRA_IN_GROUP:
        return has_login or bool(row.cluster.helper)
    return row.kind in (Kind.EXTRA_ASSOCIATION, Kind.NOT_IN_GROUP, Kind.NO_ACCOUNT)


@transaction.atomic
def fix(row: Drift, actor: User) -> None:
    """Makes the cluster agree with the decisions."""
    login = _login_of(row, actor)
    if not can_fix(row, has_login=bool(login)):
        raise Conflict(_("The portal cannot fix this by itself. The page lists the steps to take."))
    AuditEvent.record(actor, AuditEvent.Action.DRIFT_ASKED, row, row.kind)
    if login is None:
        Drift.objects.filter(pk=row.pk).update(fix_asked_by=actor)
        request_run(row.cluster, Routine.DRIFT)
        return
    if row.is_extra:
        mark_unwanted(login, row.place, is_group=row.kind == Kind.EXTRA_IN_GROUP)
    elif row.kind == Kind.NO_ACCOUNT:
        _set_up_again(login, actor)
    else:
        remember_group(login, row.place, is_member=False)
        login.grants.filter(account=row.place, is_group=True).update(
            state=Grant.State.WANTED, changed_at=timezone.now()
        )
    row.delete()
    request_run(row.cluster, Routine.ACCESS)


@transaction.atomic
def adopt(row: Drift, actor: User) -> None:
    """Makes the decisions agree with the cluster."""
    login, project = _login_of(row, actor), project_of(row)
    if not (login and project and login.user.is_active):
        raise Conflict(_("Only someone with an open account in the portal can be made a member."))
    if not login.is_proven:
        raise Conflict(_("Its owner has not verified this login yet."))
    if not project.memberships.granted().filter(user=login.user).exists():
        memberships.add_member(project, actor, login.user, reason=_("Had this access on the cluster already."))
    row.delete()


def project_of(row: Drift) -> Project | None:
    return project_giving(row.cluster, row.place, is_group=row.kind == Kind.EXTRA_IN_GROUP) if row.is_extra else None


def _login_of(row: Drift, actor: User) -> Login | None:
    if not actor.is_staff:
        raise PermissionDenied
    return next((login for login in row.cluster.logins.filter(name=row.name) if login.exists), None)


def _set_up_again(login: Login, actor: User) -> None:
    row, adopted = Login.objects.filter(pk=login.pk), adopted_grants(login.cluster)
    row.update(state=Login.State.WANTED, written_keys=[], changed_at=timezone.now())
    login.grants.filter(is_group=False, state=Grant.State.PROVEN).update(state=Grant.State.WANTED)
    if login.origin == Login.Origin.CREATED:
        row.update(uid=None)
        return
    # A linked account has no tag, and the name's next owner may even get the same uid.
    login.applied |= {IN_DOUBT: True}
    row.update(proof=Login.Proof.NONE, encrypted_key=new_encrypted_key(), applied=login.applied)
    login.grants.update(state=Grant.State.UNWANTED, changed_at=timezone.now())
    for key in adopted:
        if key.login_id == login.pk:
            mark_unwanted(login, key.account, is_group=key.is_group)
    login.user.memberships.update(is_adopted=False)
    if login.user.is_active:
        queue_mail(login.user.email, "clusters/mail/prove_login.txt", login=login, actor=actor, was_working=True)


def _differences(cluster: Cluster) -> Iterator[Difference]:
    """The cluster is read first, so that what the portal grants meanwhile is not taken for a stranger's work."""
    shell, project_partitions = operator_shell(cluster), list(cluster.project_partitions.all())
    settled = cluster.logins.filter(state__in=[Login.State.READY, Login.State.CLOSED])
    uids = dict(settled.values_list("name", "uid"))
    grants = Grant.objects.filter(login__cluster=cluster).values_list("login__name", "account", "is_group")
    granted, proven = set(grants.all()), set(grants.filter(state=Grant.State.PROVEN, is_group=True))
    users = name_service.users(shell, uids)
    groups = name_service.group_members(shell, {group for _project, group in groups_by_project(cluster)})
    associations = operator_scheduler(cluster).associations() if manages_associations(cluster) else []
    granted |= {*grants.all(), *_approved(cluster)}
    granted = {(name.lower(), place, is_group) for name, place, is_group in granted}

    for name, uid in uids.items():
        if name not in users or uid not in (None, users[name].uid):
            yield Kind.OTHER_UID if name in users else Kind.NO_ACCOUNT, name, ""
    owned = {project_partition.account for project_partition in project_partitions}
    owned.update(cluster.project_accounts.own().values_list("name", flat=True))
    for association in associations:
        is_ours = (
            association.user.lower(),
            association.account,
            False,
        ) in granted or association.user == cluster.operator
        if not is_ours and association.account in owned:
            yield Kind.EXTRA_ASSOCIATION, association.user, association.account
    for group, members in groups.items():
        yield from (
            (Kind.EXTRA_IN_GROUP, name, group) for name in members if (name.lower(), group, True) not in granted
        )
    for name, group, _is_group in proven:
        if name not in groups.get(group, {name}):
            yield Kind.NOT_IN_GROUP, name, group
    for partition in open_partitions(cluster, associations, granted):
        yield Kind.OPEN_PARTITION, "", partition


def _approved(cluster: Cluster) -> Iterator[tuple[str, str, bool]]:
    """Adopted access has no grant, and nor has that of an unproven login."""
    wanted = [*wanted_grants(cluster), *wanted_grants(cluster, of_closed=True)]
    names = dict(cluster.logins.values_list("pk", "name"))
    return ((names[key.login_id], key.account, key.is_group) for key in wanted if key.login_id in names)


def _remove_stranger(row: Drift) -> None:
    cluster, problem = row.cluster, ""
    try:
        if row.kind == Kind.EXTRA_IN_GROUP:
            request = {"action": "link", "name": row.name, "join": None, "groups": {row.place: False}}
            problem = ask_helper(cluster, [request])[0].message
        else:
            _remove_association(row)
    except CommandFailed as error:
        problem = str(error)
    Drift.objects.filter(pk=row.pk).update(problem=problem)


def _remove_association(row: Drift) -> None:
    scheduler = operator_scheduler(row.cluster)
    own = [association for association in scheduler.associations() if association.user == row.name]
    others = [association for association in own if association.account != row.place]
    if others and not any(association.is_default for association in others):
        scheduler.set_default_account(next_default(row.cluster, others), row.name)
    try:
        scheduler.remove_association(row.place, row.name)
    except CommandFailed:
        scheduler.block(row.place, [row.name])  # It has jobs. The next run tries again.
        raise


def mark_unclaimed(cluster: Cluster) -> None:
    """Keeps the access of accounts that wait for their owners off the list of what staff may remove."""
    imported = _unclaimed_places(cluster)
    for row in cluster.drift.all():
        if row.is_unclaimed != ((row.name, row.place) in imported):
            Drift.objects.filter(pk=row.pk).update(is_unclaimed=not row.is_unclaimed)


def _unclaimed_places(cluster: Cluster) -> set[tuple[str, str]]:
    unclaimed = cluster.imported.exclude(name__in=cluster.logins.exclude(state=Login.State.TAKEN).values("name"))
    return {(row.name, place) for row in unclaimed for place in row.accounts + row.groups}


@transaction.atomic
def _store(cluster: Cluster, found: set[Difference]) -> None:
    imported = _unclaimed_places(cluster)
    for row in cluster.drift.all():
        if (key := (row.kind, row.name, row.place)) not in found:
            if row.fix_asked_by:
                AuditEvent.record(row.fix_asked_by, AuditEvent.Action.DRIFT_FIXED, row, row.kind)
            row.delete()
        elif row.is_unclaimed != (key[1:] in imported):
            Drift.objects.filter(pk=row.pk).update(is_unclaimed=not row.is_unclaimed)
        found.discard(key)
    Drift.objects.bulk_create(
        Drift(cluster=cluster, kind=kind, name=name, place=place, is_unclaimed=(name, place) in imported)
        for kind, name, place in found
    )
    if names := sorted(name for kind, name, _place in found if kind == Kind.POWER_UNDER_CA):
        strangers = sorted(set(names) - set(cluster.logins.exclude(power="").values_list("name", flat=True)))
        for person in User.objects.staff() if strangers else []:
            queue_mail(person.email, "clusters/mail/power_under_ca.txt", cluster=cluster, names=strangers)
    if opened := sorted(place for kind, _name, place in found if kind == Kind.OPEN_PARTITION):
        for person in User.objects.staff():
            queue_mail(person.email, "clusters/mail/open_partition.txt", cluster=cluster, partitions=opened)
