"""Which accounts and groups each login should be in. Touches only the database."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple
from uuid import UUID

from django.utils import timezone

from accounts.models import AuditEvent, Membership
from clusters.access.entitlements import entitlements_of
from clusters.access.progress import advance
from clusters.models import Cluster, Grant, Login, SavedAssociation

State = Grant.State
Action = AuditEvent.Action

NOT_THERE = (Login.State.WANTED, Login.State.TAKEN)


class GrantKey(NamedTuple):
    login_id: UUID
    account: str
    is_group: bool

    @classmethod
    def of(cls, grant: Grant) -> "GrantKey":
        return cls(grant.login_id, grant.account, grant.is_group)


class Reason(NamedTuple):
    """Why a login should have a grant."""

    key: GrantKey
    opens: tuple[str, str] | None
    """The account and the partition; "" is any. A folder's group opens nothing in the scheduler."""
    is_adopted: bool = False


def wanted_grants(cluster: Cluster, *, of_closed: bool = False) -> dict[GrantKey, list[tuple[str, str]]]:
    """For each, the accounts and partitions that it is meant to open; "" is the default.

    With `of_closed`, those that closed accounts would have if they were open.
    """
    wanted: dict[GrantKey, list[tuple[str, str]]] = defaultdict(list)
    for reason in _reasons(cluster, of_closed=of_closed):
        wanted[reason.key] += [reason.opens] if reason.opens else []
    return dict(wanted)


def adopted_grants(cluster: Cluster) -> set[GrantKey]:
    """The wanted ones that were on the cluster first. They get a row only while they are taken away or given back."""
    return _adopted(list(_reasons(cluster)))


def _adopted(reasons: list[Reason]) -> set[GrantKey]:
    return {reason.key for reason in reasons} - {reason.key for reason in reasons if not reason.is_adopted}


def _reasons(cluster: Cluster, *, of_closed: bool = False) -> Iterator[Reason]:
    present = cluster.logins.exclude(state__in=NOT_THERE).filter(user__is_active=not of_closed)
    logins = {}
    for user_id, login_id, needs_default in present.values_list("user_id", "pk", "needs_default_account"):
        logins[user_id] = login_id
        if cluster.default_account and needs_default is not False:
            yield Reason(GrantKey(login_id, cluster.default_account, False), (cluster.default_account, ""))
    members, columns = Membership.objects.granted().order_by(), ("user_id", "is_adopted", "state")
    of_accounts = members.filter(project__accounts__cluster=cluster, project__accounts__is_for_partition=False)
    of_partitions = members.filter(project__partitions__cluster=cluster)
    rows: list[tuple[Any, ...]] = [
        *((*row, "", "") for row in of_accounts.values_list(*columns, "project__accounts__name")),
        *of_partitions.values_list(*columns, *(f"project__partitions__{one}" for one in ("account", "group", "name"))),
    ]
    for user_id, is_adopted, state, account, group, partition in rows:
        if user_id in logins and account:
            yield Reason(GrantKey(logins[user_id], account, False), (account, partition), is_adopted)
        if user_id in logins and group:
            # Nothing is saved of a place in a group, so a membership that comes back is granted it anew.
            is_untouched = is_adopted and state == Membership.State.ACTIVE
            yield Reason(GrantKey(logins[user_id], group, True), (account, partition), is_untouched)
    of_groups = members.filter(project__unix_groups__cluster=cluster)
    for user_id, group in of_groups.values_list("user_id", "project__unix_groups__name"):
        if user_id in logins:
            yield Reason(GrantKey(logins[user_id], group, True), None)


def plan_grants(cluster: Cluster) -> list[Grant]:
    """Brings the rows into line with the decisions, and returns those for scheduler accounts."""
    reasons, rows = list(_reasons(cluster)), Grant.objects.filter(login__cluster=cluster)
    wanted, adopted = {reason.key for reason in reasons}, _adopted(reasons)
    # An account that may be a stranger's is given nothing, except what the portal took from it.
    unproven = set(cluster.logins.unproven().values_list("pk", flat=True))
    due = {key for key in wanted - adopted if key.login_id not in unproven} | (adopted & _taken(cluster))
    missing = due - {GrantKey(*values) for values in rows.values_list(*GrantKey._fields)}
    Grant.objects.bulk_create((Grant(**key._asdict()) for key in missing), ignore_conflicts=True)
    grants = list(rows.select_related("login").defer("login__applied", "login__accounts", "login__encrypted_key"))
    # An association can be blocked until its account is reopened. A group can only be left.
    on_hold = {key for key in wanted_grants(cluster, of_closed=True) if not key.is_group}
    for grant in grants:
        key = GrantKey.of(grant)
        if grant.is_leaving and grant.login_id in unproven and key not in adopted:
            continue
        if key in wanted:
            if grant.is_leaving or grant.state == State.CLOSED:
                advance(grant, State.WANTED)
        elif key in on_hold:
            if grant.state != State.CLOSED:
                advance(grant, State.CLOSED)
        elif not grant.is_leaving:
            advance(grant, State.UNWANTED)
    return [grant for grant in grants if not grant.is_group]


def _taken(cluster: Cluster) -> set[GrantKey]:
    saved = SavedAssociation.objects.filter(login__cluster=cluster, needs_grant=True)
    return {GrantKey(login_id, account, False) for login_id, account in saved.values_list("login", "account")}


def take_ungranted(membership: Membership) -> None:
    """For one that has ended. What was adopted has no grant, and nor has an unproven login, so each now gets one."""
    others = membership.user.memberships.granted().exclude(pk=membership.pk)
    ended = entitlements_of(membership.project).difference(*(entitlements_of(other.project) for other in others))
    logins = membership.user.logins.exclude(state__in=NOT_THERE).filter(is_undone=False)
    for login in logins.select_related("cluster"):
        if (membership.is_adopted or not login.is_proven) and not login.cluster.is_shared:
            for cluster_id, account, is_group in ended:
                if cluster_id == login.cluster_id:
                    mark_unwanted(login, account, is_group=is_group)


def mark_unwanted(login: Login, account: str, *, is_group: bool) -> None:
    """Reconciliation then blocks it and removes it, like one of its own."""
    _grant, is_new = login.grants.get_or_create(account=account, is_group=is_group, defaults={"state": State.UNWANTED})
    if is_group and is_new:
        remember_group(login, account, is_member=True)


def remember_group(login: Login, group: str, *, is_member: bool) -> None:
    login.applied |= {"groups": login.applied.get("groups", {}) | {group: is_member}}
    Login.objects.filter(pk=login.pk).update(applied=login.applied, changed_at=timezone.now())


def note_group_changes(cluster: Cluster) -> None:
    """Provisioning has made them. Slurm caches a group's members, so they are not yet in force."""
    under_way = Grant.objects.filter(login__cluster=cluster, is_group=True, state__in=[State.WANTED, State.UNWANTED])
    for grant in under_way.select_related("login"):
        is_member = grant.login.applied.get("groups", {}).get(grant.account)
        if is_member is True and not grant.is_leaving:
            advance(grant, State.JOINING, Action.GRANT_ADDED)
        elif is_member is False and grant.is_leaving:
            advance(grant, State.PARTING)
