"""Asks a cluster which accounts have elevated privileges. It does not use the database, so any thread may call it."""

import json
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from clusters.models import Cluster, Login
from clusters.schedulers import SCHEDULERS
from clusters.shell import Command, CommandFailed, ReplyLost, bash
from clusters.ssh import SshShell

Power = Login.Power
Found = dict[str, str]
"""By name, one of `Login.Power`, or "" for an ordinary account."""

UNCHANGED: dict[str, object] = {"action": "link", "join": None, "groups": {}}
REQUESTS_A_CALL = 50
SCHEDULER_SECONDS = 5
SCHEDULER_REST_SECONDS = 15
HELPER_REST_SECONDS = 600
SUDO_GROUPS = {"sudo", "wheel", "admin"}
GROUPS_OF = 'while read -r name; do echo "$name" $(id -Gn -- "$name" 2>/dev/null); done'
READ_CONFIG = "file=/etc/cluster-portal/helper.json; if [ -e $file ]; then cat $file; else echo {}; fi"
# For someone with no rule, this neither logs nor mails, as `sudo -v` would.
LIST_SUDO = Command(["sudo", "--non-interactive", "--list"], env={"LC_ALL": "C"}, login_shell=False, max_bytes=2**20)

# Until when each is left alone, by the cluster's id and what is asked.
_resting: dict[tuple[int, str], float] = {}


@dataclass(frozen=True)
class Finder:
    cluster: Cluster
    operator: SshShell

    def of_many(self, names: Sequence[str]) -> Found:
        """Without logging in as anyone. It leaves out those of whom only their own login could tell."""
        found = self._by_helper(names, "all")
        found |= self._by_groups([name for name in names if name not in found])
        return found | self._by_scheduler([name for name in names if not found.get(name)], None)

    def of_one(self, name: str, own_shell: SshShell) -> str:
        """Someone is waiting, so the scheduler is asked meanwhile, and briefly. Raises ClusterError."""
        seconds = min(SCHEDULER_SECONDS, (self.operator.max_seconds or Command.seconds) / 2)
        with ThreadPoolExecutor(1) as thread:
            by_scheduler = thread.submit(self._by_scheduler, [name], seconds)
            found = self._by_helper([name], "sudo") or self._by_groups([name])
            if power := found.get(name) or by_scheduler.result().get(name):
                return power
        return found[name] if name in found else self._by_own_login(own_shell)

    def of_one_again(self, name: str, own_shell: SshShell) -> str:
        """For someone just found ordinary. It is quick, and looks only for what a job could use at once."""
        if self._own_rules(own_shell) and (power := self.of_one(name, own_shell)):
            return power
        return self._by_scheduler([name], SCHEDULER_SECONDS).get(name, "")

    def _by_helper(self, names: Sequence[str], check: str) -> Found:
        """To a command that does not know `check`, each request is a link that changes nothing."""
        found: Found = {}
        for start in range(0, len(names), REQUESTS_A_CALL):
            if not self.cluster.helper or self._is_resting("helper"):
                break
            some = names[start : start + REQUESTS_A_CALL]
            requests = [UNCHANGED | {"name": name, "check": check} for name in some]
            command = Command(self.cluster.helper_argv, json.dumps(requests), seconds=10 + len(some))
            try:
                result = self.operator.run(command)
                answers = dict(zip(some, json.loads(result.text), strict=True))
                done = {name: answer for name, answer in answers.items() if answer["status"] == "ok"}
            except ReplyLost:  # A site's command may take minutes over any request.
                self._rest("helper", HELPER_REST_SECONDS)
                break
            except (ValueError, TypeError, KeyError):
                break
            if any("power" not in answer for answer in done.values()):
                self._rest("helper", HELPER_REST_SECONDS)
            found |= {name: _known(answer["power"]) for name, answer in done.items() if "power" in answer}
        return found

    def _by_groups(self, names: Sequence[str]) -> Found:
        if not names:
            return {}
        listing = self.operator.run(Command(bash(GROUPS_OF), "".join(f"{n}\n" for n in names), login_shell=False))
        rows = [line.split() for line in listing.text.splitlines()]
        # An account's private group has its name, and gives it nothing.
        return {row[0]: Power.SUDO for row in rows if row and SUDO_GROUPS & {*row[1:]} - {row[0]}}

    def _by_scheduler(self, names: Sequence[str], seconds: float | None) -> Found:
        """Empty while it does not answer, or nobody could reach their files whenever it is down."""
        has_levels = self.cluster.keeps_history or not self.cluster.dialect.has_accounts
        if not (names and has_levels) or (seconds and self._is_resting("scheduler")):
            return {}
        shell = replace(self.operator, max_seconds=seconds or self.operator.max_seconds)
        try:
            return dict.fromkeys(SCHEDULERS[self.cluster.scheduler](shell).administrators(names), Power.SCHEDULER)
        except ReplyLost:
            self._rest("scheduler", SCHEDULER_REST_SECONDS)
            return {}
        except CommandFailed:
            return {}

    def _by_own_login(self, shell: SshShell) -> str:
        rules = self._own_rules(shell)
        return Power.SUDO if rules and rules - self._harmless_rules() else ""

    def _own_rules(self, shell: SshShell) -> set[str]:
        """sudo shows them only if one of them needs no password, which is the kind that a job could use."""
        listing = shell.run(LIST_SUDO).text.partition("may run the following commands")[2]
        return {line.strip() for line in listing.splitlines()[1:] if line.strip()}

    def _harmless_rules(self) -> set[str]:
        text = self.operator.run(Command(bash(READ_CONFIG), login_shell=False)).text
        try:
            return set(json.loads(text).get("harmless_sudo_rules", []))
        except (ValueError, TypeError, AttributeError):
            raise CommandFailed("It has sudo rules, and the operator cannot read helper.json to judge them.") from None

    def _is_resting(self, what: str) -> bool:
        return time.monotonic() < _resting.get((self.cluster.pk, what), 0)

    def _rest(self, what: str, seconds: float) -> None:
        _resting[self.cluster.pk, what] = time.monotonic() + seconds


def _known(power: object) -> str:
    """A site's command may have a word of its own."""
    return str(power) if power in Power.values else Power.PROTECTED if power else ""
