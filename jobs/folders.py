"""Folders on the cluster, read live and as the person."""

import posixpath
from dataclasses import dataclass

from clusters.connections import live, shell_of
from clusters.models import Login
from clusters.shell import Command, bash

MAX_LISTED = 200

LIST = """
cd && cd -- "$1" || exit 3
printf '%s\\0' "$HOME" "$PWD"
[ -w . ] && printf 'writable\\0' || printf 'read-only\\0'
find . -mindepth 1 -maxdepth 1 -xtype d ! -name '.*' -printf '%f\\0' 2>/dev/null | head -z -n "$2"
exit 0
"""


@dataclass(frozen=True)
class Folder:
    home: str
    path: str
    writable: bool
    names: list[str]
    cut_short: bool

    @property
    def shown(self) -> str:
        return self._shown(self.path)

    @property
    def parent(self) -> str | None:
        return self._shown(posixpath.dirname(self.path)) if self.path != "/" else None

    @property
    def children(self) -> list[tuple[str, str]]:
        return [(name, self._shown(posixpath.join(self.path, name))) for name in self.names]

    def _shown(self, path: str) -> str:
        return "~" + path.removeprefix(self.home) if f"{path}/".startswith(f"{self.home}/") else path


def normalise(typed: str) -> str:
    """An absolute path, or one that starts with "." and is relative to the home. Only ~ is expanded."""
    if typed in ("", "~") or typed.startswith("~/"):
        return "." + typed[1:]
    return typed if typed.startswith("/") else f"./{typed}"


def read_folder(login: Login, typed: str) -> Folder | None:
    """None if it does not exist or cannot be entered. Raises ClusterError."""
    command = Command(bash(LIST, normalise(typed), str(MAX_LISTED + 1)), login_shell=False, max_bytes=2**20)
    with live(login.cluster, shell_of(login)) as shell:
        result = shell.run(command)
    if result.status:
        return None
    home, path, access, *names = result.text.split("\0")[:-1]
    return Folder(home, path, access == "writable", sorted(names)[:MAX_LISTED], len(names) > MAX_LISTED)
