"""Folders and scripts on the cluster, reached live and as the person. Each function may raise ClusterError."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from clusters.connections import request_shell, shell_of
from clusters.models import Login
from clusters.shell import Command, Result, bash
from jobs.submission import script_text

MAX_LISTED = 300

LIST = """
cd && cd -- "$1" || exit 3
printf '%s\\0' "$HOME" "$PWD"
find . -mindepth 1 -maxdepth 1 ! -name '.*' \\( -xtype d -printf '%f/\\0' -o -xtype f -printf '%f\\0' \\) 2>/dev/null |
  head -z -n "$2"
exit 0
"""
INSPECT = """
cd
for folder; do
  nearest=$folder
  until [ -e "$nearest" ] || [ -L "$nearest" ] || [ "$nearest" = . ]; do nearest=$(dirname -- "$nearest"); done
  if [ -d "$nearest" ] && [ -w "$nearest" ] && [ -x "$nearest" ]; then
    if [ -d "$folder" ]; then echo writable; else echo creatable; fi
  elif [ -d "$folder" ]; then echo closed
  else echo missing; fi
done
"""


@dataclass(frozen=True)
class Folder:
    home: str
    path: str
    names: list[str]
    """A folder's ends in a slash."""
    cut_short: bool

    @property
    def shown(self) -> str:
        return self._shown(self.path)

    @property
    def parent(self) -> str | None:
        return self._shown(posixpath.dirname(self.path)) if self.path != "/" else None

    @property
    def folders(self) -> list[tuple[str, str]]:
        return [(name, self._shown(posixpath.join(self.path, name[:-1]))) for name in self.names if name[-1] == "/"]

    @property
    def files(self) -> list[tuple[str, str]]:
        return [(name, self._shown(posixpath.join(self.path, name))) for name in self.names if name[-1] != "/"]

    def _shown(self, path: str) -> str:
        return with_tilde(path, self.home)


def normalise(typed: str) -> str:
    """An absolute path, or one that starts with "." and is relative to the home. Only ~ is expanded."""
    if typed in ("", "~") or typed.startswith("~/"):
        return "." + typed[1:]
    return typed if typed.startswith("/") else f"./{typed}"


def as_typed(path: str) -> str:
    return "~" + path[1:] if path == "." or path.startswith("./") else path


def with_tilde(path: str, home: str) -> str:
    return "~" + path.removeprefix(home) if f"{path}/".startswith(f"{home}/") else path


def read_folder(login: Login, typed: str) -> Folder | None:
    """None if it does not exist or cannot be entered."""
    result = _run(login, LIST, normalise(typed), str(MAX_LISTED + 1))
    if result.status:
        return None
    home, path, *names = result.text.split("\0")[:-1]
    return Folder(home, path, sorted(names)[:MAX_LISTED], len(names) > MAX_LISTED)


def inspect_folders(login: Login, paths: Sequence[str]) -> list[str]:
    """For each normalised path: "writable", "closed", "creatable", or "missing" if the person cannot create it."""
    return _run(login, INSPECT, *paths).text.split()


def make_folder(login: Login, path: str) -> None:
    if (result := _run(login, 'cd && mkdir -p -- "$1"', path)).status:
        raise ValidationError(result.message)


def read_script(login: Login, typed: str) -> str:
    program = 'cd && [ -f "$1" ] && head -c "$2" -- "$1"'
    result = _run(login, program, normalise(typed), str(script_text.MAX_BYTES + 1))
    if result.status:
        raise ValidationError(_("%(path)s is not a file that you can read.") % {"path": typed})
    return script_text.decode(result.stdout)


def _run(login: Login, program: str, *arguments: str) -> Result:
    with request_shell(login.cluster, shell_of(login)) as shell:
        return shell.run(Command(bash(program, *arguments), login_shell=False, max_bytes=2 * script_text.MAX_BYTES))
