"""The last step: log in as the person and try. Being listed is not enough, and neither is this alone."""

from accounts import memberships
from accounts.models import AuditEvent, Membership
from clusters.access.grants import wanted_grants
from clusters.access.progress import advance, note_problem
from clusters.connections import scheduler_of, shell_of
from clusters.models import Cluster, Grant, Login, Routine
from clusters.routines import request_run
from clusters.shell import ClusterError, Command, CommandFailed, bash


def prove_logins(cluster: Cluster) -> None:
    for login in cluster.logins.filter(state=Login.State.EXISTS, identity_changed=False):
        grant = login.grants.filter(account=cluster.default_account).first()
        if cluster.default_account and not cluster.is_shared and not (grant and grant.is_listed):
            continue
        try:
            uid, groups = _identify(login)
            _try_submitting(login, cluster.default_account, [""])
        except ClusterError as error:
            note_problem(login, error)
        else:
            if grant:
                advance(grant, Grant.State.PROVEN)
            advance(login, Login.State.READY, AuditEvent.Action.LOGIN_READY, uid=uid, groups=groups)
            request_run(cluster, Routine.CATALOG)


def prove_grants(cluster: Cluster) -> None:
    listed = Grant.objects.filter(login__cluster=cluster, login__state=Login.State.READY, state=Grant.State.LISTED)
    wanted = wanted_grants(cluster) if listed else {}
    for grant in listed:
        if partitions := wanted.get((grant.login, grant.account)):
            try:
                _try_submitting(grant.login, grant.account, partitions)
            except ClusterError as error:
                note_problem(grant, error)
            else:
                advance(grant, Grant.State.PROVEN)
                request_run(cluster, Routine.CATALOG)


def activate_memberships() -> None:
    for membership in Membership.objects.filter(state=Membership.State.APPROVED):
        logins = {login.cluster_id: login for login in membership.user.logins.all()}
        partitions = list(membership.project.partitions.all())
        needed = [(logins[p.cluster_id], p.account) for p in partitions if p.cluster_id in logins]
        if (needed or not partitions) and all(_in_force(login, account) for login, account in needed):
            memberships.mark_active(membership)


def _in_force(login: Login, account: str) -> bool:
    return login.is_ready and (
        login.cluster.is_shared or login.grants.filter(account=account, state=Grant.State.PROVEN).exists()
    )


def _identify(login: Login) -> tuple[int, list[str]]:
    result = shell_of(login).run(Command(bash("id -u && id -Gn")))
    uid, _, groups = result.text.partition("\n")
    if not uid.isdigit() or login.uid not in (None, int(uid)):
        raise CommandFailed(f"Logging in as {login.unix_name} gave uid {uid!r}, and {login.uid} was expected.")
    return int(uid), groups.split()


def _try_submitting(login: Login, account: str, partitions: list[str]) -> None:
    for partition in partitions:
        if refusal := scheduler_of(login).access_refusal(account, partition):
            raise CommandFailed(refusal)
