"""Which accounts and groups each login should be in. Touches only the database."""

from collections import defaultdict
from typing import NamedTuple
from uuid import UUID

from accounts.models import AuditEvent, Membership
from clusters.access.progress import advance
from clusters.models import Cluster, Grant, Login

State = Grant.State
Action = AuditEvent.Action


class GrantKey(NamedTuple):
    login_id: UUID
    account: str
    is_group: bool

    @classmethod
    def of(cls, grant: Grant) -> "GrantKey":
        return cls(grant.login_id, grant.account, grant.is_group)


def wanted_grants(cluster: Cluster, *, of_closed: bool = False) -> dict[GrantKey, list[tuple[str, str]]]:
    """For each, the accounts and partitions that it is meant to open; "" is the default.

    With `of_closed`, those that closed accounts would have if they were open.
    """
    present = cluster.logins.exclude(state__in=[Login.State.WANTED, Login.State.TAKEN])
    logins = dict(present.filter(user__is_active=not of_closed).values_list("user_id", "pk"))
    wanted = defaultdict(list)
    if cluster.default_account:
        settled = set(present.filter(needs_default_account=False).values_list("pk", flat=True))
        for login_id in (pk for pk in logins.values() if pk not in settled):
            wanted[GrantKey(login_id, cluster.default_account, False)].append((cluster.default_account, ""))
    members = Membership.objects.granted().filter(project__partitions__cluster=cluster)
    columns = (f"project__partitions__{name}" for name in ("account", "group", "name"))
    for user_id, account, group, partition in members.values_list("user_id", *columns):
        for name, is_group in ((account, False), (group, True)):
            if name and user_id in logins:
                wanted[GrantKey(logins[user_id], name, is_group)].append((account, partition))
    return dict(wanted)


def plan_grants(cluster: Cluster) -> list[Grant]:
    """Brings the rows into line with the decisions, and returns those for scheduler accounts."""
    wanted, rows = set(wanted_grants(cluster)), Grant.objects.filter(login__cluster=cluster)
    missing = wanted - {GrantKey(*values) for values in rows.values_list(*GrantKey._fields)}
    # An account that may be a stranger's is given nothing.
    unproven = set(cluster.logins.unproven().values_list("pk", flat=True))
    Grant.objects.bulk_create(Grant(**place._asdict()) for place in missing if place.login_id not in unproven)
    grants = list(rows.select_related("login").defer("login__applied", "login__accounts", "login__encrypted_key"))
    # An association can be blocked until its account is reopened. A group can only be left.
    on_hold = {place for place in wanted_grants(cluster, of_closed=True) if not place.is_group}
    for grant in grants:
        if grant.is_leaving and grant.login_id in unproven:
            continue
        if GrantKey.of(grant) in wanted:
            if grant.is_leaving or grant.state == State.CLOSED:
                advance(grant, State.WANTED)
        elif GrantKey.of(grant) in on_hold:
            if grant.state != State.CLOSED:
                advance(grant, State.CLOSED)
        elif not grant.is_leaving:
            advance(grant, State.UNWANTED)
    return [grant for grant in grants if not grant.is_group]


def note_group_changes(cluster: Cluster) -> None:
    """Provisioning has made them. Slurm caches a group's members, so they are not yet in force."""
    under_way = Grant.objects.filter(login__cluster=cluster, is_group=True, state__in=[State.WANTED, State.UNWANTED])
    for grant in under_way.select_related("login"):
        is_member = grant.login.applied.get("groups", {}).get(grant.account)
        if is_member is True and not grant.is_leaving:
            advance(grant, State.JOINING, Action.GRANT_ADDED)
        elif is_member is False and grant.is_leaving:
            advance(grant, State.PARTING)
