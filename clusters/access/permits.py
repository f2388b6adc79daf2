"""The second step: the scheduler's accounts hold whoever they should, and nobody whom the portal has dropped."""

from collections.abc import Callable

from accounts.models import AuditEvent
from clusters.access.progress import advance, forget, note_problem
from clusters.access.turns import Turn
from clusters.models import Cluster, Grant
from clusters.schedulers.protocol import Scheduler
from clusters.schedulers.values import Permit
from clusters.shell import CommandFailed

State = Grant.State
Action = AuditEvent.Action


class Permits:
    """The scheduler's own list, read again after every change: an exit status proves nothing."""

    def __init__(self, cluster: Cluster, scheduler: Scheduler) -> None:
        self.cluster, self.scheduler = cluster, scheduler
        self._read()

    @property
    def users(self) -> set[str]:
        return {user for user, _account in self._permits}

    def block(self, grants: list[Grant]) -> None:
        """Deleting is refused while jobs remain, so first stop new ones."""
        leaving = [grant for grant in grants if grant.is_leaving]
        still_open = {grant: permit for grant in leaving if (permit := self._of(grant)) and not permit.blocked}
        # Noted first, so that a crash cannot leave a block that the portal does not know is its own.
        for grant, permit in still_open.items():
            Grant.objects.filter(pk=grant.pk).update(limits_before_block=permit.limits)
        self._change(list(still_open), self.scheduler.block)
        for grant in leaving:
            if (permit := self._of(grant)) and permit.blocked and grant.state != State.BLOCKED:
                advance(grant, State.BLOCKED, Action.GRANT_BLOCKED)

    def add(self, grants: list[Grant]) -> None:
        staying = [grant for grant in grants if not grant.is_leaving]
        missing = [grant for grant in staying if not self._of(grant)]
        for grant in missing:
            if grant.is_listed:
                advance(grant, State.WANTED)  # Someone removed it by hand.
        self._change(missing, self.scheduler.add_permits)
        for grant in staying:
            if grant.limits_before_block and (permit := self._of(grant)) and permit.blocked:
                self._unblock(grant)
        for grant in staying:
            if grant.state == State.WANTED and grant.account in grant.login.kept_settings:
                self._restore_settings(grant)
            permit = self._of(grant)
            if permit and grant.state == State.WANTED and not (permit.blocked and grant.limits_before_block):
                advance(grant, State.LISTED, Action.GRANT_ADDED, limits_before_block="")

    def remove(self, grants: list[Grant], turn: Turn) -> None:
        leaving = [grant for grant in grants if grant.is_leaving]
        present = [grant for grant in leaving if self._of(grant)]
        for [grant] in turn.slices(present, 1):
            try:
                self._keep_settings(grant)
                self._move_default_away(grant)
                self.scheduler.remove_permit(grant.account, grant.login.name)
            except CommandFailed as error:
                note_problem(grant, error)
        if present:
            self._read()
        for grant in leaving:
            if not self._of(grant):
                forget(grant)

    def _keep_settings(self, grant: Grant) -> None:
        """Those that a site gave the association by hand, so that reinstating a person restores them too."""
        login, permit = grant.login, self._of(grant)
        if permit and not login.user.is_active:
            limits = grant.limits_before_block or permit.limits
            login.refresh_from_db(fields=["kept_settings"])
            login.kept_settings[grant.account] = {"settings": permit.settings, "limits": limits}
            login.save(update_fields=["kept_settings"])

    def _restore_settings(self, grant: Grant) -> None:
        login, permit = grant.login, self._of(grant)
        if not permit:
            return
        login.refresh_from_db(fields=["kept_settings"])
        kept = login.kept_settings.pop(grant.account)
        # Only what differs, since what is inherited should stay so.
        lost = {name: value for name, value in kept["settings"].items() if permit.settings.get(name) != value}
        try:
            if kept["limits"] != permit.limits:
                self.scheduler.unblock(grant.account, login.name, kept["limits"])
            if lost:
                self.scheduler.restore_settings(grant.account, login.name, lost)
        except CommandFailed as error:
            AuditEvent.record(None, Action.GRANT_ADDED, grant, f"Its earlier settings, {kept}, were refused: {error}")
        login.save(update_fields=["kept_settings"])

    def _unblock(self, grant: Grant) -> None:
        self._change(
            [grant], lambda account, users: self.scheduler.unblock(account, users[0], grant.limits_before_block)
        )

    def _move_default_away(self, grant: Grant) -> None:
        """Without a default account, every job that names none would be refused."""
        user, permit = grant.login.name.lower(), self._of(grant)
        if permit and permit.is_default:
            others = [
                p.account for p in self._permits.values() if p.user.lower() == user and p != permit and not p.blocked
            ]
            if others:
                account = self.cluster.default_account if self.cluster.default_account in others else others[0]
                self.scheduler.set_default_account(account, grant.login.name)

    def _change(self, grants: list[Grant], change: Callable[[str, list[str]], None]) -> None:
        """One command for each account. The default account goes first: a new user's first becomes their default."""
        accounts = {grant.account for grant in grants}
        for account in sorted(accounts, key=lambda name: name != self.cluster.default_account):
            batch = [grant for grant in grants if grant.account == account]
            try:
                change(account, [grant.login.name for grant in batch])
            except CommandFailed as error:
                for grant in batch:
                    note_problem(grant, error)
        if grants:
            self._read()

    def _of(self, grant: Grant) -> Permit | None:
        return self._permits.get((grant.login.name.lower(), grant.account))

    def _read(self) -> None:
        # Slurm stores user names in lower case unless it is told otherwise.
        self._permits = {(permit.user.lower(), permit.account): permit for permit in self.scheduler.permits()}
