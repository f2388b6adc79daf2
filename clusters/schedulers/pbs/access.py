"""qmgr: the acl_users of each queue."""

import re
from collections.abc import Collection

from clusters.schedulers.pbs.commands import call, output_of
from clusters.schedulers.pbs.queues import describe, entries, read_queues, user_in
from clusters.schedulers.pbs.server import Server
from clusters.schedulers.values import Permit
from clusters.shell import CommandFailed, Shell

# What may stand in qmgr's own language, where a space, comma or semicolon would start something else.
WORD = re.compile(r"\+?\w[\w.@*-]*", re.ASCII)


def permits(shell: Shell) -> list[Permit]:
    listed = {name: entries(queue, "acl_users") for name, queue in read_queues(shell).items()}
    return [
        Permit(user_in(entry), name) for name in listed for entry in listed[name] if entry[0] != "-" and entry != "+"
    ]


def add(shell: Shell, queue: str, users: Collection[str]) -> None:
    """One at a time, since a name that is there already fails the whole command."""
    for user in sorted(users):
        _change(shell, queue, "+=", user)


def remove(shell: Shell, queue: str, users: Collection[str]) -> None:
    """Also the entries that name a host."""
    for record in read_queues(shell, queue).values():
        for entry in entries(record, "acl_users"):
            if entry[0] != "-" and user_in(entry) in users:
                _change(shell, queue, "-=", entry)


def refusal(shell: Shell, queue: str, server: Server) -> str | None:
    """The person's own reading of the list: their login reaches the server, and the queue admits them."""
    if not queue:
        return None
    user, groups = (output_of("id", call(shell, "id", option)).split() for option in ("-un", "-Gn"))
    for found in describe(read_queues(shell, queue), server):
        if user[0] in found.denied_users or user[0] not in (
            user if found.allowed_users is None else found.allowed_users
        ):
            return f"The acl_users of the queue {queue} does not admit {user[0]}."
        if found.allowed_groups and set(groups).isdisjoint(found.allowed_groups):
            return f"The acl_groups of the queue {queue} admits none of the groups of {user[0]}."
    return None


def _change(shell: Shell, queue: str, operator: str, entry: str) -> None:
    if not (WORD.fullmatch(queue) and WORD.fullmatch(entry)):
        raise CommandFailed(f"{entry!r} and {queue!r} are not both names that qmgr can be given.")
    result = call(shell, "qmgr", "-c", f'set queue {queue} acl_users {operator} "{entry}"')
    if "Duplicate entry" not in result.message:
        output_of("qmgr", result)
