"""Reads whether Unix accounts are locked, and which keys they have. It changes nothing."""

import hashlib
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace

from django.core.exceptions import ValidationError

from accounts.auth.own_keys import MAX_KEYS
from accounts.auth.ssh_keys import read_public_key
from clusters.access.site_commands import run_helper
from clusters.connections import disconnect, operator_shell, shell_of
from clusters.models import Cluster, Login
from clusters.powers import survey
from clusters.setup.helper_archive import helper_archive
from clusters.shell import ClusterError, Command, bash

ACCOUNTS_A_CALL = 50
LOGINS_AT_ONCE = 3
READ_MARKED = "sed -n 's/ cluster-portal$//p' ~/.ssh/authorized_keys 2>/dev/null; true"


@dataclass(frozen=True)
class UnixState:
    """None is what could not be read."""

    tagged: bool | None = None
    locked: bool | None = None
    joined: bool | None = None
    keys: list[str] | None = None
    refusal: str = ""
    """Why the portal could not log in as it."""


def ask_helper(cluster: Cluster, logins: list[Login]) -> dict[Login, UnixState]:
    """Empty unless it is this version's helper. A site's own command might take the question for an order."""
    if not (logins and _has_todays_helper(cluster)):
        return {}
    states = {}
    for start in range(0, len(logins), ACCOUNTS_A_CALL):
        some = logins[start : start + ACCOUNTS_A_CALL]
        requests = [{"action": "inspect", "name": login.name, "tag": str(login.pk)} for login in some]
        answers = run_helper(cluster, requests, 30 + 12 * len(some), max_bytes=2**25)
        for login, answer in zip(some, answers, strict=True):
            if answer["status"] == "ok":
                states[login] = UnixState(answer["tagged"], answer["locked"], answer["joined"], _valid(answer["keys"]))
            elif answer["status"] == "failed":
                states[login] = UnixState()
    return states


def log_in(states: dict[Login, UnixState]) -> dict[Login, UnixState]:
    """Adds what logging in as each of them shows."""
    logins = list(states)
    read: dict[Login, UnixState] = {}
    with ThreadPoolExecutor(LOGINS_AT_ONCE) as threads:
        for start in range(0, len(logins), 2 * LOGINS_AT_ONCE):
            survey.check_ahead(some := logins[start : start + 2 * LOGINS_AT_ONCE])
            read |= dict(zip(some, threads.map(lambda login: _log_in(login, states[login]), some), strict=True))
    return read


def _log_in(login: Login, state: UnixState) -> UnixState:
    reader = copy(login)
    reader.cluster = copy(login.cluster)
    reader.cluster.restored_at = None  # Or `shell_of` would refuse.
    disconnect(login)  # A connection that is still open says nothing of a lock.
    try:
        result = shell_of(reader).run(Command(bash(READ_MARKED), login_shell=False, max_bytes=2**20))
    except ClusterError as error:
        return replace(state, refusal=str(error))
    finally:
        disconnect(login)
    return replace(state, locked=False, keys=_valid(result.text.splitlines()))


def _has_todays_helper(cluster: Cluster) -> bool:
    if not cluster.helper:
        return False
    listing = operator_shell(cluster).run(Command(["sha256sum", cluster.helper], login_shell=False))
    return listing.text.startswith(hashlib.sha256(helper_archive()).hexdigest())


def _valid(lines: Collection[str] | None) -> list[str] | None:
    """The account's owner may have written anything there."""
    if lines is None:
        return None
    keys = []
    for line in list(lines)[: 5 * MAX_KEYS]:
        with suppress(ValidationError):
            if read_public_key(line) == line:
                keys.append(line)
    return keys
