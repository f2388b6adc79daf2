"""getent, which answers from LDAP as well as from the files. A directory may answer for a name and not list it."""

from collections.abc import Collection
from dataclasses import dataclass

from clusters.shell import Command, CommandFailed, Shell, bash

# Names come on standard input, however many there are. getent exits with 2 if one is not found.
LOOK_UP = """xargs -r -d '\\n' sh -c 'getent -- "$0" "$@" || [ $? = 2 ]' "$1" """
NAME_EXISTS = 'getent passwd "$1" >/dev/null || getent group "$1" >/dev/null'


@dataclass(frozen=True)
class UnixUser:
    name: str
    uid: int
    full_name: str
    shell: str
    comment: str = ""
    gid: int | None = None
    home: str = ""


@dataclass(frozen=True)
class UnixGroup:
    name: str
    gid: int
    members: set[str]
    """Without those whose primary group it is."""


def name_exists(shell: Shell, name: str) -> bool:
    return shell.run(Command(bash(NAME_EXISTS, name), login_shell=False)).status == 0


def users(shell: Shell, names: Collection[str] | None = None) -> dict[str, UnixUser]:
    return {user.name: user for user in passwd(shell, names)}


def passwd(shell: Shell, names: Collection[str] | None = None) -> list[UnixUser]:
    """A name that both the files and a directory hold is listed twice."""
    rows = (row for row in _entries(shell, "passwd", names) if len(row) == 7)
    return [
        UnixUser(name, int(uid), gecos.partition(",")[0], program, gecos, int(gid) if gid.isdecimal() else None, home)
        for name, _password, uid, gid, gecos, home, program in rows
    ]


def groups(shell: Shell, names_or_gids: Collection[str] | None = None) -> list[UnixGroup]:
    rows = (row for row in _entries(shell, "group", names_or_gids) if len(row) == 4)
    return [UnixGroup(name, int(gid), set(filter(None, members.split(",")))) for name, _password, gid, members in rows]


def group_members(shell: Shell, names: Collection[str]) -> dict[str, set[str]]:
    return {group.name: group.members for group in groups(shell, names)}


def _entries(shell: Shell, database: str, names: Collection[str] | None) -> list[list[str]]:
    if names is not None and not names:
        return []
    argv = ["getent", database] if names is None else bash(LOOK_UP, database)
    result = shell.run(Command(argv, stdin="".join(f"{name}\n" for name in names or []), login_shell=False))
    if result.status:
        raise CommandFailed(f"getent failed: {result.message}")
    rows = [line.split(":") for line in result.text.splitlines()]
    return [row for row in rows if len(row) > 2 and row[2].isdecimal()]
