"""The portal's side of the helper, or of a site's own command in its place, and of the hook that follows."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from clusters.access.specs import AccountSpec
from clusters.connections import operator_shell
from clusters.models import Cluster
from clusters.shell import Command, CommandFailed

HOOK_SECONDS = 600
UNREADABLE = "The provisioning helper's answer could not be read"


@dataclass(frozen=True)
class Answer:
    status: str
    uid: int | None = None
    message: str = ""
    locks: bool = True
    """If not, locking and unlocking this account is left to staff."""


def run_helper(
    cluster: Cluster, requests: Sequence[object], seconds: float, max_bytes: int = Command.max_bytes
) -> list[dict[str, Any]]:
    """One answer for each request."""
    command = Command(cluster.helper_argv, json.dumps(requests), seconds=seconds, max_bytes=max_bytes)
    if (result := operator_shell(cluster).run(command)).status:
        raise CommandFailed(f"The provisioning helper did not run: {result.message}")
    try:
        return [dict(answer) for _request, answer in zip(requests, json.loads(result.text), strict=True)]
    except (ValueError, TypeError):
        raise CommandFailed(f"{UNREADABLE}: {result.text[:200]}") from None


def ask_helper(cluster: Cluster, requests: list[AccountSpec]) -> list[Answer]:
    said = run_helper(cluster, requests, 30 + 12 * len(requests))
    with suppress(TypeError):
        answers = [Answer(**answer) for answer in said]
        if all(answer.status != "ok" or isinstance(answer.uid, int) for answer in answers):
            return answers
    raise CommandFailed(f"{UNREADABLE}: {json.dumps(said)[:200]}")


def run_hook(cluster: Cluster, changes: list[AccountSpec]) -> None:
    if cluster.change_hook and changes:
        command = Command([cluster.change_hook], stdin=json.dumps(changes), seconds=HOOK_SECONDS, max_bytes=2**24)
        if (result := operator_shell(cluster).run(command)).status:
            raise CommandFailed(f"The site's hook failed with status {result.status}: {result.message[-500:]}")
