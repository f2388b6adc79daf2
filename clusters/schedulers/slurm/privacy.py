"""PrivateData, which the controller and slurmdbd each have a list of, and who is exempt from it."""

import re
from contextlib import suppress

from clusters.schedulers.site import Privacy
from clusters.schedulers.slurm.commands import call, output_of, sacctmgr_rows
from clusters.shell import ClusterError, CommandFailed, Shell

Values = dict[str, str]

OF_CONTROLLER = {"jobs", "usage", "reservations", "nodes", "partitions"}
WITH_LEVEL = re.compile(r"^UserName=([^(\s]+)\(.* AdminLevel=(?:Operator|Administrator)\b", re.MULTILINE)


def read(shell: Shell, operator: str) -> Privacy:
    config = configuration(shell, "scontrol")
    private = words(config, "PrivateData") & OF_CONTROLLER
    if "jobs" in private or (has_accounting(config) and _accounting_hides_usage(shell)):
        private.add("usage")
    exempt = administrators(shell, config) if private else set()
    # Under MCS, labels decide instead of accounts.
    by_account = "jobs" in private and has_accounting(config) and "privatedata" not in words(config, "MCSParameters")
    return Privacy(
        jobs="jobs" in private,
        usage="usage" in private,
        reservations="reservations" in private,
        nodes="nodes" in private,
        partitions="partitions" in private,
        administrators=sorted(exempt),
        coordinators=_coordinators(shell) if by_account else {},
        blinds_operator="jobs" in private and operator.lower() not in exempt,
    )


def configuration(shell: Shell, tool: str) -> Values:
    """scontrol gives the controller's, and sacctmgr gives slurmdbd's."""
    listing = output_of(tool, call(shell, tool, "show", "config"))
    if tool == "sacctmgr":
        listing = listing.partition("SlurmDBD configuration")[2]
    values = dict(re.findall(r"^(\w+) +=[ ]*(.*)$", listing, re.MULTILINE))
    if "PrivateData" not in values:
        raise CommandFailed(f"{tool} show config printed no PrivateData.")
    return values


def words(values: Values, name: str) -> set[str]:
    return set(re.split(r"[,:\s]+", values.get(name, "").lower())) - {"", "none", "(null)"}


def has_accounting(config: Values) -> bool:
    return "slurmdbd" in config.get("AccountingStorageType", "")


def administrators(shell: Shell, config: Values) -> set[str]:
    """By the controller's own copy, which is what it goes by, also while slurmdbd is down."""
    found = {"root", config.get("SlurmUser", "root").partition("(")[0]}
    if has_accounting(config):
        listing = output_of("scontrol", call(shell, "scontrol", "--oneliner", "show", "assoc_mgr", "flags=users"))
        found.update(WITH_LEVEL.findall(listing))
    return {name.lower() for name in found}


def _accounting_hides_usage(shell: Shell) -> bool:
    """Usage is the sum of jobs. While slurmdbd cannot say, it counts as private."""
    with suppress(ClusterError):
        return not words(configuration(shell, "sacctmgr"), "PrivateData").isdisjoint({"jobs", "usage"})
    return True


def _coordinators(shell: Shell) -> dict[str, list[str]]:
    """Slurm lists the accounts below theirs too. While slurmdbd cannot say, there are none."""
    with suppress(ClusterError):
        rows = sacctmgr_rows(shell, ["user", "withcoord"], ["User", "Coordinators"])
        return {user.lower(): sorted(accounts.split(",")) for user, accounts in rows if accounts}
    return {}
