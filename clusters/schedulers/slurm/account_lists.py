"""Whom a partition's AllowAccounts and DenyAccounts cover.

Up to 22.05 Slurm compares a job's account with the names. Later it looks each name up among the associations, and
compares the job's account and all its parents with those that it found.
"""

import re
from dataclasses import replace

from clusters.schedulers.slurm.commands import call, output_of
from clusters.schedulers.slurm.config import Config
from clusters.schedulers.slurm.releases import is_at_least
from clusters.schedulers.values import PartitionReport
from clusters.shell import Shell

LOOKED_UP_SINCE = (23, 2)
ROOT = "root"
# No user can have this name, so only the accounts' own associations are listed.
NO_USER = ":"
ACCOUNT = re.compile(r"^ClusterName=\S+ Account=(.+?) UserName= .*? ParentAccount=(?:(.+?)\(\d+\))? ", re.MULTILINE)

Parents = dict[str, str]


def in_effect(shell: Shell, config: Config, reports: list[PartitionReport]) -> list[PartitionReport]:
    """The partitions, with lists that name every account that Slurm would admit or deny."""
    if not is_at_least(config.version, LOOKED_UP_SINCE):
        return reports
    if not config.enforces_accounts:
        return [replace(report, allowed_accounts=[], denied_accounts=[]) for report in reports]
    parents = _read_parents(shell)
    if ROOT not in parents:
        return reports  # PrivateData hides the tree from a login that has no AdminLevel.
    return [_with_sub_accounts(report, parents) for report in reports]


def _read_parents(shell: Shell) -> Parents:
    """From the controller, which decides, and which answers while slurmdbd is down."""
    result = call(shell, "scontrol", "--oneliner", "show", "assoc_mgr", "flags=assoc", f"users={NO_USER}")
    return dict(ACCOUNT.findall(output_of("scontrol", result)))


def _with_sub_accounts(report: PartitionReport, parents: Parents) -> PartitionReport:
    """A list in which no account exists is no list, so such a partition admits everyone."""
    allowed = _covered(report.allowed_accounts, parents)
    denied = _covered(report.denied_accounts, parents)
    return replace(report, allowed_accounts=[] if ROOT in allowed else allowed, denied_accounts=denied)


def _covered(names: list[str], parents: Parents) -> list[str]:
    named = {name.lower() for name in names}

    def is_covered(account: str) -> bool:
        while account and account.lower() not in named:
            account = parents.get(account, "")
        return bool(account)

    return sorted(filter(is_covered, parents)) if named else []
