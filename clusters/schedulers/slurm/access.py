"""sacctmgr: the associations that let a user submit under an account."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from clusters.schedulers.slurm.commands import call, sacctmgr_rows
from clusters.schedulers.values import Permit
from clusters.shell import CommandFailed, Shell

COLUMNS = ("User", "DefaultAccount", "Account", "MaxSubmit", "GrpSubmit")


@dataclass(frozen=True)
class Associations:
    shell: Shell
    cluster: str
    """Named in every command: one slurmdbd may serve several clusters, and sacctmgr acts on them all."""

    def read(self) -> list[Permit]:
        query = ["user", "withassoc", "woplimits", f"cluster={self.cluster}"]
        permits: dict[tuple[str, str], Permit] = {}
        for user, default, account, max_submit, group_submit in sacctmgr_rows(self.shell, query, COLUMNS):
            limits = f"{max_submit},{group_submit}"
            permit = Permit(user, account, account == default, blocked=limits == "0,0", limits=limits)
            # A user may have one association for each partition, and is blocked only if all are.
            earlier = permits.get((user, account), permit)
            permits[user, account] = replace(permit, blocked=permit.blocked and earlier.blocked)
        return [permit for permit in permits.values() if permit.account]

    def add(self, account: str, users: Collection[str]) -> None:
        self._change("add", "user", *self._selection(account, users))

    def set_submit_limits(self, account: str, users: Collection[str], limits: str) -> None:
        most, _, most_in_group = limits.partition(",")
        settings = [f"MaxSubmitJobs={most or -1}", f"GrpSubmitJobs={most_in_group or -1}"]
        self._change("modify", "user", "where", *self._selection(account, users), "set", *settings)

    def set_default(self, account: str, user: str) -> None:
        self._change(
            "modify", "user", "where", f"name={user}", f"cluster={self.cluster}", "set", f"DefaultAccount={account}"
        )

    def remove(self, account: str, user: str) -> None:
        """Refused while the user has jobs under the account."""
        self._change("delete", "user", "where", *self._selection(account, [user]))

    def _selection(self, account: str, users: Collection[str]) -> list[str]:
        # To sacctmgr an empty condition matches everything.
        if not (account and users and all(users)):
            raise ValueError("An association needs both an account and a user.")
        return [f"name={','.join(sorted(users))}", f"account={account}", f"cluster={self.cluster}"]

    def _change(self, *arguments: str) -> None:
        result = call(self.shell, "sacctmgr", "--immediate", *arguments)
        if result.status:
            raise CommandFailed(" ".join((result.message or result.text).split()))
