"""What an import asks Slurm once: the tree of accounts with its coordinators, and when each user last had a job."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime, timedelta

from clusters.schedulers.associations import AccountProfile
from clusters.schedulers.slurm import fields
from clusters.schedulers.slurm.access import SETTINGS
from clusters.schedulers.slurm.account_lists import ROOT
from clusters.schedulers.slurm.commands import call, output_of, sacctmgr_rows
from clusters.shell import Shell

# Whoever runs many jobs is found in the first window, so the long ones hold few rows.
WINDOW_DAYS = (1, 7, 30, 120)
# Linux takes 128 KiB in one argument.
LONGEST_LIST = 100_000


def account_profiles(shell: Shell, cluster: str) -> list[AccountProfile]:
    query = ["association", f"cluster={cluster}", "woplimits", "withrawqos"]
    rows = sacctmgr_rows(shell, query, ("Account", "User", "ParentName", *SETTINGS))
    children: dict[str, list[tuple[str, dict[str, str]]]] = {}
    for account, user, parent, *values in sorted(rows):
        if not user:
            settings = {name: value for name, value in zip(SETTINGS, values, strict=True) if value}
            children.setdefault(parent, []).append((account, settings))
    listed = sacctmgr_rows(shell, ["account", "withcoord"], ("Account", "Coordinators"))
    coordinators = {account: set(fields.names(names)) for account, names in listed}

    def below(parent: str) -> Iterator[AccountProfile]:
        for account, settings in children.get(parent, []):
            # sacctmgr lists a parent's coordinators for its children too.
            own = coordinators.get(account, set()) - coordinators.get(parent, set())
            yield AccountProfile(account, "" if parent == ROOT else parent, sorted(own), settings)
            yield from below(account)

    return list(below(ROOT))


def last_jobs(shell: Shell, users: Collection[str], since: datetime) -> dict[str, datetime]:
    """From the present backwards, each time for only those who have not been seen yet."""
    found: dict[str, datetime] = {}
    now = end = datetime.now(UTC)
    for start in [*(max(since, now - timedelta(days=days)) for days in WINDOW_DAYS), since]:
        if start < end and (unseen := set(users) - found.keys()):
            found |= _last_between(shell, unseen, start, end)
        end = start
    return found


def _last_between(shell: Shell, users: set[str], start: datetime, end: datetime) -> dict[str, datetime]:
    names = ",".join(sorted(users))
    whose = f"--user={names}" if len(names) < LONGEST_LIST else "--allusers"
    window = [f"--starttime=uts{int(start.timestamp())}", f"--endtime=uts{int(end.timestamp()) + 1}"]
    result = call(shell, "sacct", "--allocations", "--noheader", "--parsable2", "--format=User,End", whose, *window)
    rows = (line.partition("|") for line in output_of("sacct", result).splitlines())
    moments = sorted((fields.moment(ended) or end, user) for user, _bar, ended in rows if user in users)
    return {user: moment for moment, user in moments}
