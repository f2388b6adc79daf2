"""The last step: log in as the person and try. Being listed is not enough, and neither is this alone."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from accounts.approvals import memberships
from accounts.models import AuditEvent, Membership
from clusters.access import node_check
from clusters.access.entitlements import Entitlement, entitlements_of
from clusters.access.grants import GrantKey, wanted_grants
from clusters.access.progress import advance, forget, note_problem
from clusters.access.turns import Turn
from clusters.connections import disconnect, scheduler_of, shell_of
from clusters.models import Cluster, Grant, Identity, Login, Partition, Routine
from clusters.powers import survey
from clusters.routines import request_run
from clusters.shell import ClusterError, Command, CommandFailed, bash
from clusters.ssh import LoginRefused, SecondFactorAsked

AT_ONCE = 3
# Each try would count against the portal's address, so the next waits until the owner asks for it.
NO_KEY = "The portal's key has not been added to this account yet."
# By name, the groups are the account's present ones, and not those with which this connection began.
IDENTIFY = 'id -u && id -Gn "$(id -un)"'

Row = TypeVar("Row", Login, Grant)
Found = TypeVar("Found")


def prove_logins(cluster: Cluster, turn: Turn) -> None:
    def is_set_up(login: Login) -> bool:
        has_way_in = login.applied.get("join") == (login.identity == Identity.CERTIFICATE) and login.problem != NO_KEY
        has_account = login.pk in listed or login.pk in on_their_own or not needs_grant
        return login.is_proven and has_way_in and has_account and login.pk not in awaited

    def try_login(login: Login) -> tuple[int, list[str]]:
        try:
            uid, groups = _identify(login)
            account = "" if login.pk in on_their_own else cluster.default_account
            partition = _way_in(login, account, groups, partitions)
            if cluster.confirms_on_node and not node_check.confirm(login, uid, partition):
                raise CommandFailed(node_check.WAITING)
            return uid, groups
        except LoginRefused as refusal:
            if login.power and not isinstance(refusal, SecondFactorAsked):
                raise LoginRefused(NO_KEY) from refusal
            raise
        finally:
            if len(due) > AT_ONCE:  # A class would leave hundreds of idle sshd processes.
                disconnect(login)

    needs_grant = cluster.default_account and not cluster.is_shared
    grants = Grant.objects.filter(login__cluster=cluster, login__state=Login.State.EXISTS, is_group=False)
    of_default = {grant.login_id: grant for grant in grants.filter(account=cluster.default_account)}
    listed = {login_id: grant for login_id, grant in of_default.items() if grant.is_listed}
    unproven = cluster.logins.filter(state=Login.State.EXISTS, user__is_active=True).select_related("user")
    linked = {login.pk for login in unproven if login.origin == Login.Origin.LINKED}
    in_projects = {login.pk for login in unproven if login.needs_default_account is False} - linked
    on_their_own = (linked | in_projects) - of_default.keys() if cluster.dialect.has_accounts else set()
    awaited = in_projects & {grant.login_id for grant in grants if grant.state == Grant.State.WANTED}
    due = turn.among(filter(is_set_up, unproven))
    partitions = _partitions_to_try(cluster) if due else []
    for login, (uid, groups) in _each(try_login, due, turn):
        if grant := listed.get(login.pk):
            advance(grant, Grant.State.PROVEN)
        advance(login, Login.State.READY, AuditEvent.Action.LOGIN_READY, uid=uid, groups=groups)
    if cluster.confirms_on_node:
        Login.objects.bulk_update(due, ["node_asked_at"])
    if any(login.is_ready for login in due):
        request_run(cluster, Routine.CATALOG)


def prove_grants(cluster: Cluster, turn: Turn) -> None:
    def try_grant(grant: Grant) -> list[str]:
        for account, partition in wanted[GrantKey.of(grant)]:
            if not partition:
                _way_in(grant.login, account, grant.login.groups, partitions)
            elif refusal := scheduler_of(grant.login).access_refusal(account, partition):
                raise CommandFailed(refusal)
        if not grant.is_group:
            return list(grant.login.groups)
        if grant.account not in (groups := _identify(grant.login)[1]):
            raise CommandFailed(f"The login node does not have {grant.login.name} in {grant.account} yet.")
        return groups

    listed = turn.among(_grants(cluster, Grant.State.LISTED, Grant.State.JOINING))
    wanted = wanted_grants(cluster) if listed else {}
    due = [grant for grant in listed if grant.login.is_ready and GrantKey.of(grant) in wanted]
    partitions = _partitions_to_try(cluster) if due else []
    for grant, groups in _each(try_grant, due, turn):
        if grant.is_group:  # First, since nothing comes back to a grant that is proven.
            Login.objects.filter(pk=grant.login_id).update(groups=groups)
        advance(grant, Grant.State.PROVEN)
    if any(grant.state == Grant.State.PROVEN for grant in due):
        request_run(cluster, Routine.CATALOG)


def prove_departures(cluster: Cluster, turn: Turn) -> None:
    """Someone has left a group only once Slurm refuses them what it alone opened."""

    def try_refusal(grant: Grant) -> list[str]:
        login = grant.login
        if not (login.is_ready and login.user.is_active):
            return [group for group in login.groups if group != grant.account]
        groups = _identify(login)[1]
        if grant.account in groups:
            raise CommandFailed(f"The login node still has {login.name} in {grant.account}.")
        for partition in partitions:
            is_shut = grant.account in partition.allowed_groups and not partition.admits_groups(groups)
            if is_shut and not scheduler_of(login).access_refusal("", partition.name):
                raise CommandFailed(f"Slurm still admits {login.name} to {partition.name}.")
        return groups

    parting = turn.among(_grants(cluster, Grant.State.PARTING))
    partitions = list(cluster.partitions.all()) if parting else []
    for grant, groups in _each(try_refusal, parting, turn):
        Login.objects.filter(pk=grant.login_id).update(groups=groups)
        forget(grant)


def activate_memberships(turn: Turn) -> None:
    retired = set(Cluster.objects.filter(is_retired=True).values_list("pk", flat=True))
    for membership in turn.among(Membership.objects.filter(state=Membership.State.APPROVED)):
        logins = {login.cluster_id: login for login in membership.user.logins.all()}
        entitlements = [one for one in entitlements_of(membership.project) if one.cluster_id not in retired]
        needed = [(logins[one.cluster_id], one) for one in entitlements if one.cluster_id in logins]
        if (needed or not entitlements) and all(_in_force(membership, *need) for need in needed):
            memberships.mark_active(membership)


def _in_force(membership: Membership, login: Login, entitlement: Entitlement) -> bool:
    grant = login.grants.filter(account=entitlement.account, is_group=entitlement.is_group).first()
    if membership.is_adopted and not (grant or entitlement.is_group):
        return not login.saved_associations.filter(account=entitlement.account).exists()
    return login.is_ready and (login.cluster.is_shared or (grant is not None and grant.state == Grant.State.PROVEN))


def _grants(cluster: Cluster, *states: Grant.State) -> list[Grant]:
    return list(
        Grant.objects.filter(login__cluster=cluster, state__in=states).select_related("login__user", "login__cluster")
    )


def _each(trial: Callable[[Row], Found], rows: list[Row], turn: Turn) -> Iterator[tuple[Row, Found]]:
    """Those that pass. The trials run a few at a time, in threads that must not use the database."""
    with ThreadPoolExecutor(AT_ONCE) as threads:
        for some in turn.slices(rows, 2 * AT_ONCE):
            survey.check_ahead([row if isinstance(row, Login) else row.login for row in some])
            for row, future in [(row, threads.submit(trial, row)) for row in some]:
                try:
                    found = future.result()
                except ClusterError as error:
                    note_problem(row, error)
                else:
                    yield row, found


def _identify(login: Login) -> tuple[int, list[str]]:
    result = shell_of(login).run(Command(bash(IDENTIFY), login_shell=False))
    uid, _, groups = result.text.partition("\n")
    if not uid.isdigit() or login.uid not in (None, int(uid)):
        raise CommandFailed(f"Logging in as {login.unix_name} gave uid {uid!r}, and {login.uid} was expected.")
    return int(uid), groups.split()


def _partitions_to_try(cluster: Cluster) -> list[Partition]:
    """The likeliest first. Where access goes by queue, the account already names one."""
    partitions = cluster.partitions.filter(accepts_jobs=True) if cluster.dialect.has_accounts else []
    return sorted(partitions, key=lambda one: (not one.is_default, one.is_restricted, one.is_hidden))


def _way_in(login: Login, account: str, groups: list[str], partitions: list[Partition]) -> str:
    """A partition that takes their jobs. A site's rule may demand one, and an association may hold for only one."""
    likely = [one for one in partitions if one.admits_groups(groups) and (not account or one.admits_account(account))]
    refusals = []
    for name in [*(one.name for one in likely), ""]:
        if not (refusal := scheduler_of(login).access_refusal(account, name)):
            return name
        refusals.append(refusal)
    raise CommandFailed(refusals[0])
