"""What is at a path: one page of a folder, or a file's own entry. It takes one command, which also finds the home."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from clusters.connections import request_shell, shell_of
from clusters.models import Login
from clusters.ssh import programs
from clusters.ssh.sftp import Cause, Entry, Refused
from files.paths import RemotePath, check_typed
from jobs import folders

MAX_ENTRIES = 500_000
MAX_FOUND = 5000
MAX_WORDS = 255
SEARCH_SECONDS = 2.5
SORTS = ("", "name", "-name", "size", "-size", "modified", "-modified")
CAUSES = {"ENOENT": Cause.MISSING, "ENOTDIR": Cause.MISSING, "EACCES": Cause.DENIED}


@dataclass(frozen=True)
class Query:
    page: int = 1
    page_size: int = 200
    stays_within: bool = True
    """A page past the end gives the last one, and not none."""
    sort: str = ""
    q: str = ""
    below: bool = False
    hidden: bool = False
    only_folders: bool = False


@dataclass(frozen=True)
class Row:
    entry: Entry
    place: RemotePath

    @property
    def name(self) -> str:
        """In a search, the path from the folder."""
        return self.entry.name


@dataclass(frozen=True)
class Listing:
    rows: list[Row]
    start: int
    total: int
    hidden_count: int
    is_whole: bool
    is_sorted: bool
    """False if the disk was too slow to give every size or time. The order is then by name."""


@dataclass(frozen=True)
class Sight:
    place: RemotePath
    _answer: dict[str, Any]

    def found(self) -> Listing | Entry:
        """Raises ValidationError if there is neither."""
        if "entry" in self._answer:
            return _entry(*self._answer["entry"])
        if self._answer.get("error") == "ELOOP":
            raise ValidationError(_("%(path)s is a loop of links.") % {"path": self.place}, Cause.MISSING.name)
        if "error" in self._answer:
            with self.place.explained():
                raise Refused(CAUSES.get(self._answer["error"], Cause.OTHER))
        listing = self._answer["listing"]
        return Listing(**listing | {"rows": [Row(_entry(*row), self.place / row[0]) for row in listing["rows"]]})


def look_at(login: Login, typed: str, query: Query) -> Sight:
    check_typed(typed)
    path = folders.normalise(typed)
    limits = {"most": MAX_FOUND if query.below else MAX_ENTRIES, "seconds": SEARCH_SECONDS}
    with request_shell(login.cluster, shell_of(login)) as shell:
        answer = programs.ask(
            shell, "files.remote.folders.look_at", {"request": asdict(query) | limits | {"path": path}}
        )
    return Sight(RemotePath(login, answer["home"], answer["home"]) / path, answer)


def _entry(name: str, mode: int, size: int, changed_at: int) -> Entry:
    """A disk can hold a time that no calendar has."""
    return Entry(name, mode, size, datetime.fromtimestamp(min(max(changed_at, 0), 2**37), UTC))
