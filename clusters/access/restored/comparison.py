"""Replaces what a restored database believes of each login with what the cluster has."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field

from django.db import transaction
from django.utils import timezone

from clusters.access import name_service
from clusters.access.associations import Associations
from clusters.access.grants import adopted_grants, plan_grants
from clusters.access.restored import saved_limits, unix_state
from clusters.access.restored.closing import closed_since
from clusters.access.restored.saved_limits import Standing
from clusters.access.restored.unix_state import UnixState
from clusters.access.specs import IN_DOUBT
from clusters.connections import operator_scheduler, operator_shell
from clusters.models import Cluster, Grant, Identity, Login, Routine
from clusters.powers import survey
from clusters.shell import Command
from clusters.signals import comparing

State = Login.State


@dataclass
class Found:
    """As kept in `Login.found`."""

    was: str
    """The login's state in the backup."""
    exists: bool = False
    locked: bool | None = None
    joined: bool | None = None
    refusal: str = ""
    keys: list[str] | None = None
    """The person's own, in the order in which the portal has them."""
    associations: dict[str, str] = field(default_factory=dict)
    groups: list[str] = field(default_factory=list)
    needs_default: bool = True
    """Not a login that got in by a lab's account."""

    @classmethod
    def of(cls, login: Login) -> "Found":
        return cls(**(login.found or {"was": login.state}))

    def accounts(self, standing: Standing) -> list[str]:
        return sorted(account for account, its_standing in self.associations.items() if its_standing == standing)

    @property
    def is_all_blocked(self) -> bool:
        return bool(self.accounts(Standing.BLOCKED)) and not self.accounts(Standing.OPEN)

    def is_shut(self, login: Login) -> bool:
        """Some part of closing an account has been done to it."""
        has_left = self.joined is False and login.identity == Identity.CERTIFICATE
        default = login.cluster.default_account
        lacks_default = (
            bool(default) and self.needs_default and self.associations.get(default) in (None, Standing.BLOCKED)
        )
        has_stopped_working = has_left or lacks_default or bool(self.refusal)
        was_set_up = login.is_proven and self.was in (State.READY, State.CLOSED)
        return bool(self.locked or self.is_all_blocked or (was_set_up and has_stopped_working))

    def is_open(self, login: Login) -> bool:
        """Some part of closing an account is not done. Staff may have locked a linked one in a way of their own."""
        is_unlocked = self.locked is False and login.origin == Login.Origin.CREATED
        return bool(is_unlocked or self.joined or self.accounts(Standing.OPEN))


@transaction.atomic
def forget(cluster: Cluster) -> None:
    """It needs no connection, so that nothing shows as ready or locked on a cluster that cannot be reached."""
    if not _lock(cluster, compared_at=None) or cluster.is_shared:
        return
    cluster.routines.filter(name=Routine.DRIFT).update(succeeded_at=None)
    closed = closed_since(cluster)
    for login in cluster.logins.exclude(state=State.TAKEN):
        values: dict[str, object] = {"found": {"was": Found.of(login).was}}
        is_settled_since = login.user_id in closed and login.changed_at >= (cluster.restored_at or login.changed_at)
        if login.exists and not is_settled_since:
            values |= {"state": State.EXISTS, "applied": login.applied | {IN_DOUBT: True}}
        if any(getattr(login, name) != value for name, value in values.items()):
            Login.objects.filter(pk=login.pk).update(**values)


def compare(cluster: Cluster) -> None:
    """Raises ClusterError, and then the cluster counts as not compared."""
    comparing.send(Cluster, cluster=cluster)
    findings = {} if cluster.is_shared else _read(cluster)
    with transaction.atomic():
        if _lock(cluster):
            for login, found in findings.items():
                _store(login, found)
            Cluster.objects.filter(pk=cluster.pk).update(compared_at=timezone.now())


def _lock(cluster: Cluster, **conditions: object) -> bool:
    """False if the review has ended meanwhile."""
    waiting = Cluster.objects.select_for_update().exclude(restored_at=None).filter(pk=cluster.pk, **conditions)
    return waiting.values("pk").first() is not None


def _read(cluster: Cluster) -> dict[Login, Found]:
    logins = list(cluster.logins.exclude(state=State.TAKEN).select_related("user").prefetch_related("user__ssh_keys"))
    names, shell = {login.name for login in logins}, operator_shell(cluster)
    associations = Associations(cluster, operator_scheduler(cluster), names)
    users = name_service.users(shell, names)
    present = [login for login in logins if login.name in users and login.uid in (None, users[login.name].uid)]
    states = dict.fromkeys(present, UnixState()) | unix_state.ask_helper(cluster, present)
    for login in present:
        if login.is_to_be_created:
            _note_creation(login, users[login.name], states[login])
    _note_powers(cluster, present)
    plan_grants(cluster)
    standings = saved_limits.save_lost(associations, [login for login in logins if login.exists])
    findings = {login: _found(login, states.get(login), standings.get(login, {})) for login in logins}
    unread = {login: states[login] for login in present if _needs_logging_in(login, findings[login])}
    findings |= {login: _found(login, state, standings[login]) for login, state in unix_state.log_in(unread).items()}

    # Last, so that a connection lost while logging in fails the comparison, and is not taken for locks.
    shell.run(Command(["true"], login_shell=False))
    groups = {key.account for key in adopted_grants(cluster) if key.is_group}
    groups.update(Grant.objects.filter(login__cluster=cluster, is_group=True).values_list("account", flat=True))
    groups_of = defaultdict(list)
    for group, members in name_service.group_members(shell, groups).items():
        for name in members:
            groups_of[name].append(group)
    for login, found in findings.items():
        found.groups = groups_of[login.name]
    return findings


def _note_creation(login: Login, user: name_service.UnixUser, state: UnixState) -> None:
    """An account made after the backup has associations, for which its own name would be refused as taken."""
    row = Login.objects.filter(pk=login.pk, changed_at=login.changed_at)
    if state.tagged or (not login.cluster.helper and login.tag in user.comment.split(",")):
        found = {"uid": user.uid, "made_at": login.made_at or login.changed_at, "tag_seen_on": login.cluster.host_keys}
        row.update(state=State.EXISTS, applied={IN_DOUBT: True}, **found)
    elif state.tagged is None and login.cluster.helper:
        row.update(applied={"name": login.name, IN_DOUBT: True})  # The helper will check the tag.
    login.refresh_from_db(fields=["state", "uid", "applied"])


def _note_powers(cluster: Cluster, logins: list[Login]) -> None:
    """Whoever has gained elevated privileges since the backup has left the CA. That must not look like a closure."""
    watched = [login for login in logins if login.exists and login.is_proven and login.must_be_ordinary]
    powerful = survey.check(cluster, watched)
    for login in watched:
        if login.name in powerful:
            Login.objects.filter(pk=login.pk, user__is_active=True).update(found={"was": State.EXISTS})
            login.refresh_from_db()


def _needs_logging_in(login: Login, found: Found) -> bool:
    """Not as one that is known to be shut: refused logins could get the portal's address banned."""
    is_unread = found.keys is None or not login.helper_writes_keys
    was_working = login.exists and found.was == State.READY and login.user.is_active
    may_open = login.is_proven and not login.needs_tag_check
    return is_unread and was_working and may_open and not found.is_shut(login)


def _found(login: Login, state: UnixState | None, standings: dict[str, Standing]) -> Found:
    found = Found(was=Found.of(login).was, exists=state is not None and login.exists, associations=dict(standings))
    if login.exists and (login.origin == Login.Origin.LINKED or login.needs_default_account is False):
        found.needs_default = login.grants.filter(account=login.cluster.default_account, is_group=False).exists()
    if state and login.exists:
        # The portal blocks what it locks. A site has many accounts that it has locked itself, and imports them too.
        is_the_sites = login.user.is_active and not login.is_proven and Standing.OPEN in standings.values()
        found.locked, found.refusal = None if is_the_sites else state.locked, state.refusal
        # Whether an account that may be a stranger's is under the CA is not the portal's doing.
        found.joined = state.joined if login.is_proven else None
        # A lock leaves the keys in place, so one that was revoked during it would still be there.
        if state.keys is not None and not state.locked:
            own = [key.key for key in login.user.ssh_keys.all()]
            others = dict.fromkeys(key for key in state.keys if key not in (*own, login.public_key))
            found.keys = [key for key in own if key in state.keys] + list(others)
    return found


def _store(login: Login, found: Found) -> None:
    """Reconciliation later applies the difference between this and what the review decides."""
    login.refresh_from_db(from_queryset=Login.objects.select_for_update())
    login.found = asdict(found)
    if login.exists:
        grants = list(login.grants.all())
        login.state, login.applied = _state(login, found), _applied(login, found, grants)
        if not login.helper_writes_keys:
            # Where they could not be read, this equals no list of keys, so they are written again.
            login.written_keys = [IN_DOUBT] if found.keys is None else found.keys
        lost = [grant.pk for grant in grants if grant.is_listed and not _is_in_force(grant, found)]
        login.grants.filter(pk__in=lost).update(state=Grant.State.WANTED)
    login.save(update_fields=["found", "state", "applied", "written_keys"])


def _state(login: Login, found: Found) -> str:
    if not found.exists:
        return State.EXISTS
    if found.locked or (not login.user.is_active and State.CLOSED in (found.was, login.state)):
        return State.CLOSED if found.locked or not found.is_open(login) else State.EXISTS
    works = found.was == State.READY and login.is_proven and not found.is_shut(login)
    return State.READY if works else State.EXISTS


def _applied(login: Login, found: Found, grants: list[Grant]) -> dict[str, object]:
    groups = {grant.account: grant.account in found.groups for grant in grants if grant.is_group}
    applied: dict[str, object] = login.applied | {"groups": groups}
    if found.locked or (not login.user.is_active and found.is_open(login)):
        applied["locked"] = bool(found.locked)
    if found.joined is not None and login.user.is_active:
        applied["join"] = found.joined
    if found.keys is not None and login.helper_writes_keys:
        applied["keys"] = found.keys + ([login.public_key] if login.identity == Identity.KEY else [])
    if _is_certain(login, found):
        applied.pop(IN_DOUBT, None)
    return applied


def _is_certain(login: Login, found: Found) -> bool:
    """The helper has read the account, and it is as open or as closed as the backup says."""
    if found.joined is None:
        return False
    if login.user.is_active:
        return found.keys is not None and not found.is_shut(login)
    return not found.is_open(login)


def _is_in_force(grant: Grant, found: Found) -> bool:
    if grant.is_group:
        return grant.account in found.groups
    return found.associations.get(grant.account) in (Standing.OPEN, Standing.KEPT_BLOCKED)
