"""The portal's side of the provisioning helper; `clusters/helper/local_accounts.py` has the protocol."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from clusters.connections import operator_shell
from clusters.models import Cluster, Identity, Login
from clusters.shell import Command, CommandFailed


@dataclass(frozen=True)
class Answer:
    status: str
    uid: int | None = None
    message: str = ""


def provision(cluster: Cluster, logins: Sequence[Login]) -> list[Answer]:
    requests = json.dumps([_request(login) for login in logins])
    command = Command(["sudo", "--non-interactive", cluster.helper], stdin=requests, seconds=30 + 2 * len(logins))
    result = operator_shell(cluster).run(command)
    if result.status:
        raise CommandFailed(f"The provisioning helper did not run: {result.message}")
    try:
        answers = [Answer(**answer) for answer in json.loads(result.text)]
    except (ValueError, TypeError):
        answers = []
    if len(answers) != len(logins):
        raise CommandFailed(f"The provisioning helper's answer could not be read: {result.text[:200]}")
    return answers


def _request(login: Login) -> dict[str, object]:
    if login.origin == Login.Origin.LINKED:
        return {"action": "join" if login.identity == Identity.CERTIFICATE else "leave", "name": login.name}
    keys = [key.key for key in login.user.ssh_keys.all()]
    if login.identity == Identity.KEY:
        keys.append(login.public_key)
    return {
        "action": "create",
        "name": login.name,
        "tag": str(login.pk),
        "full_name": login.user.name,
        "keys": keys,
        "join": login.identity == Identity.CERTIFICATE,
    }
