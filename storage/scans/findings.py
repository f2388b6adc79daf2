"""What a walk found. It comes from a person's own account, and so is checked like anything else that they send."""

import posixpath
from dataclasses import dataclass
from typing import Any

from django.urls import reverse
from pydantic import BaseModel, Field

from core import lossless
from files.reported import Count, Text
from storage.models import Scan
from storage.scans.purposes import Purpose, purpose_of

MAX_SHOWN = 50
# Even an empty one takes a few blocks.
NOTABLE_TRASH_BYTES = 1024 * 1024


class LeftOut(BaseModel):
    count: Count
    paths: list[Text] = Field(max_length=100)


class Findings(BaseModel):
    entries: list[tuple[Text, bool, Count, Count]] = Field(max_length=5000)
    """Each one's path below the scanned folder, whether it is a folder, its bytes and its files."""
    unreadable: LeftOut
    mounts: LeftOut
    extra_names: Count
    shares_links: bool
    is_whole: bool

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class Turn(BaseModel):
    used_bytes: Count
    used_files: Count
    checkpoint: str = Field("", pattern=r"^[A-Za-z0-9+/=]*$")
    findings: Findings | None = None


@dataclass(frozen=True)
class Entry:
    scan: Scan
    below: str
    """Its path from the scanned folder, which itself has the empty one."""
    is_folder: bool
    used_bytes: int
    used_files: int
    can_be_opened: bool = False

    @property
    def path(self) -> str:
        return posixpath.join(self.scan.path, self.below) if self.below else self.scan.path

    @property
    def name(self) -> str:
        return lossless.legible(posixpath.basename(self.below) or self.scan.path)

    @property
    def purpose(self) -> Purpose | None:
        return purpose_of(self.path, self.scan.login.uid) if self.is_folder else None

    @property
    def files_url(self) -> str:
        """A file's folder, where it can be selected and deleted."""
        folder = self.path if self.is_folder else posixpath.dirname(self.path)
        return reverse("files", query={"cluster": self.scan.login.cluster.slug, "path": folder})


@dataclass(frozen=True)
class Opened:
    """One folder of a scan, with the largest things in it."""

    trail: list[Entry]
    """From the scanned folder down to this one."""
    entries: list[Entry]
    trash_bytes: int
    """What the reader's trash takes in this folder, however deep it lies."""

    @property
    def folder(self) -> Entry:
        return self.trail[-1]

    @property
    def has_much_trash(self) -> bool:
        return self.trash_bytes >= NOTABLE_TRASH_BYTES

    @property
    def other_bytes(self) -> int:
        return max(self.folder.used_bytes - sum(entry.used_bytes for entry in self.entries), 0)

    @property
    def other_files(self) -> int:
        """The folder itself is one of its files, and is not another."""
        return max(self.folder.used_files - 1 - sum(entry.used_files for entry in self.entries), 0)


def open_folder(scan: Scan, below: str = "", *, by_files: bool = False) -> Opened | None:
    """None if the scan has not kept that folder."""
    rows = scan.findings["entries"] if scan.findings else []
    parents = {posixpath.dirname(path) for path, *_rest in rows if path}
    found = {path: Entry(scan, path, is_folder, size, files, path in parents) for path, is_folder, size, files in rows}
    if below not in found or not found[below].is_folder:
        return None
    trail = [found[path] for path in sorted(found) if not path or f"{below}/".startswith(f"{path}/")]
    inside = [entry for path, entry in found.items() if path and posixpath.dirname(path) == below]
    inside.sort(key=lambda entry: (-entry.used_files if by_files else 0, -entry.used_bytes, entry.below))
    within = [entry for path, entry in found.items() if not below or f"{path}/".startswith(f"{below}/")]
    return Opened(trail, inside[:MAX_SHOWN], _in_trash(within))


def _in_trash(entries: list[Entry]) -> int:
    """A folder that was deleted may itself have held a trash."""
    trashes = {entry.path: entry.used_bytes for entry in entries if entry.purpose == Purpose.TRASH}
    inside_one = tuple(f"{path}/" for path in trashes)
    return sum(size for path, size in trashes.items() if not path.startswith(inside_one))
