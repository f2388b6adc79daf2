"""qmgr: the acl_users of each queue, and the server's limit on a user's queued jobs."""

import re
from collections.abc import Collection

from clusters.schedulers.pbs import acl
from clusters.schedulers.pbs.commands import call, output_of
from clusters.schedulers.pbs.limits import ENTITY
from clusters.schedulers.pbs.queues import entries, in_force, read_queues, takes_from
from clusters.schedulers.pbs.server import Server, read_server
from clusters.schedulers.values import AssociationSet, Rows
from clusters.shell import CommandFailed, Shell

# What may stand in qmgr's own language, where a space, comma or semicolon would start something else.
WORD = re.compile(r"\+?\w[\w.@*-]*", re.ASCII)
SERVER = ""
"""As an account, it is the right to submit to any queue at all. A max_queued of 0 blocks it."""
BLOCKED = {SERVER: {"max_queued": "0"}}


def associations(shell: Shell, host: acl.Host) -> list[AssociationSet]:
    """A list cannot block a user and remember them, so each of these outlives its block."""
    found: dict[tuple[str, str], Rows] = {}
    for name, queue in read_queues(shell).items():
        for entry in entries(queue, "acl_users"):
            if not acl.denies(entry) and entry != "+":
                found.setdefault((acl.user_in(entry), name), {})[entry] = {}
    return [
        AssociationSet(
            user, name, rows=rows, outlives_block=True, is_elsewhere=not any(acl.applies_on(e, host) for e in rows)
        )
        for (user, name), rows in found.items()
    ]


def server_associations(shell: Shell, users: Collection[str]) -> list[AssociationSet]:
    limited = {association.user: association for association in limited_users(read_server(shell))}
    return [limited.get(user) or AssociationSet(user, SERVER, rows={SERVER: {}}) for user in users]


def limited_users(server: Server) -> list[AssociationSet]:
    limits = ENTITY.findall(server.attributes.get("max_queued", ""))
    own = {name: {SERVER: {"max_queued": most}} for entity, name, most in limits if entity == "u"}
    return [AssociationSet(name, SERVER, blocked=rows == BLOCKED, rows=rows) for name, rows in own.items()]


def block(shell: Shell, queue: str, users: Collection[str]) -> None:
    """Both are consulted only at submission, so neither harms a job."""
    if queue != SERVER:
        remove(shell, queue, users)
        return
    for user in sorted(users):
        _limit(shell, "+=", user, "0")


def without_block(rows: Rows, earlier: Rows) -> Rows:
    return earlier if rows == BLOCKED and earlier else rows


def restore(shell: Shell, queue: str, users: Collection[str], rows: Rows) -> None:
    if queue != SERVER:
        for entry in sorted(rows):
            _change(shell, queue, "+=", entry)
        return
    for user in sorted(users):
        if most := rows[SERVER].get("max_queued"):
            _limit(shell, "+=", user, most)
        else:
            _limit(shell, "-=", user, "0")


def add(shell: Shell, queue: str, users: Collection[str], host: acl.Host) -> None:
    """One at a time, since a name that is there already fails the whole command."""
    listed = [entry for record in read_queues(shell, queue).values() for entry in entries(record, "acl_users")]
    shut_out = []
    for user in sorted(users):
        deciding = acl.entry_for(listed, user, host)
        if deciding and acl.denies(deciding):
            shut_out.append(deciding)
        elif any(acl.denies(entry) and acl.user_in(entry) == user for entry in listed):
            # A bare name would come before the entry that shuts them out on another host, and undo it.
            _change(shell, queue, "+=", f"{user}@{host()}")
        else:
            _change(shell, queue, "+=", user)
    if shut_out:
        raise CommandFailed(f"The acl_users of the queue {queue} has {', '.join(shut_out)}, which the portal leaves.")


def remove(shell: Shell, queue: str, users: Collection[str]) -> None:
    """Also the entries that name a host."""
    for record in read_queues(shell, queue).values():
        for entry in entries(record, "acl_users"):
            if not acl.denies(entry) and acl.user_in(entry) in users:
                _change(shell, queue, "-=", entry)


def refusal(shell: Shell, queue: str, server: Server, host: acl.Host) -> str | None:
    """The person's own reading of the lists: their login reaches the server, and the queue admits them."""
    if not queue:
        return None
    [user], groups = (output_of("id", call(shell, "id", option)).split() for option in ("-un", "-Gn"))
    for record in read_queues(shell, queue).values():
        if not takes_from(record, host, server.attributes):
            return f"The acl_hosts of the queue {queue} does not admit {host()}."
        if not acl.admits_user(in_force(record, "user"), user, host):
            return f"The acl_users of the queue {queue} does not admit {user}."
        if not acl.admits_groups(in_force(record, "group"), groups):
            return f"The acl_groups of the queue {queue} does not admit {user}."
    return None


def _change(shell: Shell, queue: str, operator: str, entry: str) -> None:
    if not (WORD.fullmatch(queue) and WORD.fullmatch(entry)):
        raise CommandFailed(f"{entry!r} and {queue!r} are not both names that qmgr can be given.")
    result = call(shell, "qmgr", "-c", f'set queue {queue} acl_users {operator} "{entry}"')
    if "Duplicate entry" not in result.message:
        output_of("qmgr", result)


def _limit(shell: Shell, operator: str, user: str, most: str) -> None:
    if not (WORD.fullmatch(user) and most.isdecimal()):
        raise CommandFailed(f"{user!r} and {most!r} are not a name and a number that qmgr can be given.")
    output_of("qmgr", call(shell, "qmgr", "-c", f'set server max_queued {operator} "[u:{user}={most}]"'))
