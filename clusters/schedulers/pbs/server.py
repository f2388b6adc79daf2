"""qstat -B: which PBS this is, and how it is set up."""

import re
from dataclasses import dataclass

from clusters.schedulers.pbs.commands import Record, call, records
from clusters.shell import CommandFailed, Shell

OLDEST = 14
NEWEST_TORQUE = 7
# The releases that brought qstat -f -w and qsub -k d; a throttle for arrays; and the loss of subjobs' results.
UNFOLDED_SINCE = DIRECT_WRITE_SINCE = 18
THROTTLE_SINCE = FORGETS_SUBJOBS_SINCE = 21


@dataclass(frozen=True)
class Server:
    attributes: Record

    @property
    def version(self) -> str:
        return self.attributes["pbs_version"]

    @property
    def keeps_history(self) -> bool:
        return self.attributes.get("job_history_enable") == "True"

    def is_at_least(self, since: int) -> bool:
        return is_at_least(self.version, since)


def is_at_least(version: str, since: int) -> bool:
    """PBS Pro went from 19 to 2020, and OpenPBS from 19 to 20. An unknown version is taken for the newest."""
    number = re.search(r"\d{1,4}", version)
    return not number or int(number[0]) % 2000 >= since


def read_server(shell: Shell) -> Server:
    found = records("qstat", call(shell, "qstat", "-B", "-f"), "Server: ", "pbs_version")
    if not found:
        raise CommandFailed("qstat -B printed no server.")
    server = Server(next(iter(found.values())))
    # Before 14, PBS Pro put its name before the number. Torque has the same commands, with other meanings.
    if server.version[:1].isdigit() and not server.is_at_least(NEWEST_TORQUE + 1):
        raise CommandFailed(
            f"This server is Torque {server.version}. The portal works with OpenPBS and PBS Pro, not with Torque."
        )
    if not server.is_at_least(OLDEST):
        raise CommandFailed(f"This server is {server.version}. The portal needs PBS {OLDEST} or newer.")
    return server


def list_resources(shell: Shell) -> dict[str, bool]:
    result = call(shell, "qmgr", "-c", "list resource")
    if "No Active Resources" in result.message:
        return {}
    found = records("qmgr", result, "Resource ", "type")
    return {name.lower(): "h" in record.get("flag", "") for name, record in found.items()}
