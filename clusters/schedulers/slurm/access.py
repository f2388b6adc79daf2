"""sacctmgr: the associations that let a user submit under an account."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from clusters.schedulers.slurm.commands import call, sacctmgr_rows
from clusters.schedulers.values import Permit
from clusters.shell import CommandFailed, Shell

COLUMNS = ("User", "DefaultAccount", "Account", "MaxSubmit", "GrpSubmit")
# Each is both a column and an option.
SETTINGS: tuple[str, ...] = (
    "Fairshare",
    "QOS",
    "DefaultQOS",
    "Priority",
    "MaxJobs",
    "MaxWall",
    "MaxTRES",
    "MaxTRESMins",
    "MaxTRESPerNode",
)
SETTINGS += ("GrpJobs", "GrpWall", "GrpTRES", "GrpTRESMins", "GrpTRESRunMins")


@dataclass(frozen=True)
class Associations:
    shell: Shell
    cluster: str
    """Named in every command: one slurmdbd may serve several clusters, and sacctmgr acts on them all."""

    def read(self) -> list[Permit]:
        query = ["user", "withassoc", "woplimits", f"cluster={self.cluster}"]
        permits: dict[tuple[str, str], Permit] = {}
        for user, default, account, max_submit, group_submit, *values in sacctmgr_rows(
            self.shell, query, COLUMNS + SETTINGS
        ):
            limits = f"{max_submit},{group_submit}"
            settings = {name: value for name, value in zip(SETTINGS, values, strict=True) if value}
            permit = Permit(user, account, account == default, limits == "0,0", limits, settings)
            # A user may have one association for each partition, and is blocked only if all are.
            earlier = permits.get((user, account), permit)
            permits[user, account] = replace(permit, blocked=permit.blocked and earlier.blocked)
        return [permit for permit in permits.values() if permit.account]

    def may_manage(self, user: str) -> bool:
        return any(level != "None" for [level] in sacctmgr_rows(self.shell, ["user", f"name={user}"], ["AdminLevel"]))

    def add(self, account: str, users: Collection[str]) -> None:
        self._change("add", "user", *self._selection(account, users))

    def set_submit_limits(self, account: str, users: Collection[str], limits: str) -> None:
        most, _, most_in_group = limits.partition(",")
        self.set(account, users, {"MaxSubmitJobs": most or "-1", "GrpSubmitJobs": most_in_group or "-1"})

    def set(self, account: str, users: Collection[str], settings: Mapping[str, str]) -> None:
        words = [f"{name}={value}" for name, value in settings.items()]
        self._change("modify", "user", "where", *self._selection(account, users), "set", *words)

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
