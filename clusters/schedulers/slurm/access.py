"""sacctmgr: the associations that let a user submit under an account."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from clusters.schedulers.slurm import fields
from clusters.schedulers.slurm.commands import call, output_of, sacctmgr_rows
from clusters.schedulers.values import AssociationSet, Rows
from clusters.shell import CommandFailed, Shell

# Both, because a QOS that sets one of them overrides the association's.
BLOCK = {"MaxSubmitJobs": "0", "GrpSubmitJobs": "0"}
NO_LIMIT = "-1"
CACHED_LEVEL = re.compile(r"^UserName=([^(]+)\(.* AdminLevel=(\w+)", re.MULTILINE)
EVERY_PARTITION = "*"
"""In saved rows, it stands for each partition that has no row of its own."""
# Each is both a column and an option.
SETTINGS = (
    *BLOCK,
    *("Fairshare", "Priority", "MinPrioThresh", "QOS", "DefaultQOS"),
    *("MaxJobs", "MaxJobsAccrue", "MaxWall", "MaxTRES", "MaxTRESMins", "MaxTRESPerNode", "MaxTRESRunMins"),
    *("GrpJobs", "GrpJobsAccrue", "GrpWall", "GrpTRES", "GrpTRESMins", "GrpTRESRunMins"),
)


def without_block(rows: Rows, earlier: Rows) -> Rows:
    """A limit that someone has raised since the block is left as they set it."""
    unblocked = {}
    for partition, settings in rows.items():
        before = earlier.get(partition, earlier.get(EVERY_PARTITION, settings))
        put_back = {name: before.get(name, "") for name, zero in BLOCK.items() if settings.get(name) == zero}
        unblocked[partition] = {name: value for name, value in (settings | put_back).items() if value}
    return unblocked


def administrators(shell: Shell, among: Collection[str]) -> set[str]:
    """Slurm stores user names in lower case unless it is told otherwise."""
    if len(among) == 1:  # Someone may be waiting, and the controller answers much sooner than slurmdbd.
        result = call(shell, "scontrol", "show", "assoc_mgr", "flags=users", *(f"users={name}" for name in among))
        rows = CACHED_LEVEL.findall(output_of("scontrol", result))
    else:
        rows = sacctmgr_rows(shell, ["user"], ["User", "AdminLevel"])
    found = {user.lower() for user, level in rows if level in ("Operator", "Administrator")}
    return {name for name in among if name.lower() in found}


@dataclass(frozen=True)
class Sacctmgr:
    shell: Shell
    cluster: str
    """Named in every command: one slurmdbd may serve several clusters, and sacctmgr acts on them all."""

    def read(self) -> list[AssociationSet]:
        """Only what each association sets itself, so that what it inherits stays inherited when it is made again."""
        query = ["user", "withassoc", "woplimits", "withrawqos", f"cluster={self.cluster}"]
        columns = ("User", "DefaultAccount", "Account", "Partition", *SETTINGS)
        found: dict[tuple[str, str, bool], Rows] = defaultdict(dict)
        for user, default, account, partition, *values in sacctmgr_rows(self.shell, query, columns):
            settings = {name: value for name, value in zip(SETTINGS, values, strict=True) if value}
            found[user, account, account == default][partition] = settings
        return [
            AssociationSet(user, account, is_default, all(BLOCK.items() <= row.items() for row in rows.values()), rows)
            for (user, account, is_default), rows in found.items()
            if account
        ]

    def settings_of(self, account: str) -> dict[str, str]:
        """With what it inherits. Empty if there is no such account."""
        query = ["association", f"account={account}", f"cluster={self.cluster}"]
        rows = sacctmgr_rows(self.shell, query, ("User", *SETTINGS))
        return next((dict(zip(SETTINGS, values, strict=True)) for user, *values in rows if not user), {})

    def add(self, account: str, users: Collection[str]) -> None:
        self._change("add", "user", *self._selection(account, users))

    def block(self, account: str, users: Collection[str]) -> None:
        """With no partition named, sacctmgr changes the association of every one."""
        self._change("modify", "user", "where", *self._selection(account, users), "set", *_words(BLOCK))

    def restore(self, account: str, users: Collection[str], rows: Rows, present: Rows) -> None:
        selection = self._selection(account, users)
        for partition, settings in rows.items():
            if partition not in present:
                only = {"partition": partition} if partition else {}
                self._change("add", "user", *selection, *_words(only | settings))
            elif settings != present[partition]:
                limits = {name: settings.get(name, NO_LIMIT) for name in BLOCK}
                self._change("modify", "user", "where", *selection, f'partition="{partition}"', "set", *_words(limits))

    def set_default(self, account: str, user: str) -> None:
        self._change(
            "modify", "user", "where", f"name={user}", f"cluster={self.cluster}", "set", f"DefaultAccount={account}"
        )

    def remove(self, account: str, user: str) -> None:
        """Refused while the user has jobs under the account."""
        self._change("delete", "user", "where", *self._selection(account, [user]))

    def coordinators(self) -> dict[str, list[str]]:
        """Slurm keeps them for all of a slurmdbd's clusters at once, so this leaves out the others' accounts."""
        here = {name for [name] in sacctmgr_rows(self.shell, ["association", f"cluster={self.cluster}"], ["Account"])}
        found = defaultdict(list)
        for account, users in sorted(sacctmgr_rows(self.shell, ["account", "withcoord"], ("Account", "Coordinators"))):
            for user in set(fields.names(users.lower())) if account in here else ():
                found[user].append(account)
        return dict(found)

    def change_coordinator(self, verb: Literal["add", "delete"], accounts: Collection[str], user: str) -> None:
        if not (accounts and user):  # To sacctmgr an empty condition matches everything.
            raise ValueError("A coordinator needs both an account and a user.")
        self._change(verb, "coordinator", f"account={','.join(accounts)}", f"names={user}")

    def _selection(self, account: str, users: Collection[str]) -> list[str]:
        # To sacctmgr an empty condition matches everything.
        if not (account and users and all(users)):
            raise ValueError("An association needs both an account and a user.")
        return [f"name={','.join(sorted(users))}", f"account={account}", f"cluster={self.cluster}"]

    def _change(self, *arguments: str) -> None:
        result = call(self.shell, "sacctmgr", "--immediate", *arguments)
        if result.status:
            raise CommandFailed(" ".join((result.message or result.text).split()))


def _words(settings: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in settings.items()]
