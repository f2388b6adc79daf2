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


def name_exists(shell: Shell, name: str) -> bool:
    return shell.run(Command(bash(NAME_EXISTS, name), login_shell=False)).status == 0


def users(shell: Shell, names: Collection[str] | None = None) -> dict[str, UnixUser]:
    rows = (row for row in _entries(shell, "passwd", names) if len(row) == 7)
    return {row[0]: UnixUser(row[0], int(row[2]), row[4].partition(",")[0], row[6], row[4]) for row in rows}


def group_members(shell: Shell, names: Collection[str]) -> dict[str, set[str]]:
    return {row[0]: set(filter(None, row[3].split(","))) for row in _entries(shell, "group", names) if len(row) == 4}


def _entries(shell: Shell, database: str, names: Collection[str] | None) -> list[list[str]]:
    if names is not None and not names:
        return []
    argv = ["getent", database] if names is None else bash(LOOK_UP, database)
    result = shell.run(Command(argv, stdin="".join(f"{name}\n" for name in names or []), login_shell=False))
    if result.status:
        raise CommandFailed(f"getent failed: {result.message}")
    rows = [line.split(":") for line in result.text.splitlines()]
    return [row for row in rows if len(row) > 2 and row[2].isdecimal()]
