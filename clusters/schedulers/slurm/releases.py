"""Slurm's releases, which are named for their year and month."""

import re

from clusters.schedulers.slurm.commands import call, output_of
from clusters.shell import Shell

Release = tuple[int, int]

OLDEST = (22, 5)


def release(version: str) -> Release | None:
    match = re.match(r"(\d+)\.(\d+)", version)
    return (int(match[1]), int(match[2])) if match else None


def is_at_least(version: str, since: Release) -> bool:
    """A version that is not known counts as the oldest."""
    return (release(version) or OLDEST) >= since


def version_of_commands(shell: Shell) -> str:
    """The login node's, which may be older than the controller's."""
    return output_of("sinfo", call(shell, "sinfo", "--version")).strip().rpartition(" ")[2]
