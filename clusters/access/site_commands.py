"""The portal's side of the helper, or of a site's own command in its place, and of the hook that follows."""

import json
from dataclasses import dataclass

from clusters.access.specs import AccountSpec
from clusters.connections import operator_shell
from clusters.models import Cluster
from clusters.shell import Command, CommandFailed

HOOK_SECONDS = 600


@dataclass(frozen=True)
class Answer:
    status: str
    uid: int | None = None
    message: str = ""
    locks: bool = True
    """If not, locking and unlocking this account is left to staff."""


def ask_helper(cluster: Cluster, requests: list[AccountSpec]) -> list[Answer]:
    argv = cluster.helper_argv
    result = operator_shell(cluster).run(Command(argv, stdin=json.dumps(requests), seconds=30 + 12 * len(requests)))
    if result.status:
        raise CommandFailed(f"The provisioning helper did not run: {result.message}")
    try:
        answers = [Answer(**answer) for answer in json.loads(result.text)]
    except (ValueError, TypeError):
        answers = []
    if len(answers) != len(requests) or any(a.status == "ok" and not isinstance(a.uid, int) for a in answers):
        raise CommandFailed(f"The provisioning helper's answer could not be read: {result.text[:200]}")
    return answers


def run_hook(cluster: Cluster, changes: list[AccountSpec]) -> None:
    if cluster.change_hook and changes:
        command = Command([cluster.change_hook], stdin=json.dumps(changes), seconds=HOOK_SECONDS, max_bytes=2**24)
        if (result := operator_shell(cluster).run(command)).status:
            raise CommandFailed(f"The site's hook failed with status {result.status}: {result.message[-500:]}")
