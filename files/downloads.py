"""A file, or a folder as a zip archive, passed on as it is read."""

import io
import zipfile
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from clusters.ssh.sftp import Entry, Files, Refused, Rewritten
from core.lossless import legible
from files.paths import RemotePath
from files.reading import require_regular

# An archive ends with a list of its entries, which is held in memory until then.
MAX_ENTRIES = 100_000
LEFT_OUT = "LEFT-OUT.txt"


@dataclass(frozen=True)
class Download:
    entry: Entry
    pieces: Generator[bytes]
    """Holds a connection until it is read to its end, or closed."""


def start_download(place: RemotePath) -> Download:
    """Whatever can be refused is refused here, before any of the response has gone.

    A later failure is raised in the place of the last piece, so that no client takes the download for whole.
    """
    found = []

    def pieces() -> Generator[bytes]:
        with place.opened(is_transfer=True) as files:
            entry = files.describe(place.path)
            found.append(entry)
            if entry.is_folder:
                next(files.entries(place.path), None)
                source = _Archive(files, place).pieces()
            else:
                require_regular(place, entry)
                source = files.read_whole(place.path, entry)
            first = next(source, b"")
            yield b""
            yield first
            yield from source

    started = pieces()
    next(started)
    return Download(found[0], started)


class _Outflow(io.RawIOBase):
    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: Any) -> int:
        self._pieces.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        data, self._pieces = b"".join(self._pieces), []
        return data


class _Archive:
    """Links are stored as links, so a loop of them is harmless. What is left out is named in a file of its own."""

    def __init__(self, files: Files, top: RemotePath) -> None:
        self.files, self.top = files, top
        self.outflow = _Outflow()
        self.zip = zipfile.ZipFile(self.outflow, "w")
        self.left_out: list[str] = []

    def pieces(self) -> Iterator[bytes]:
        with self.zip:
            for path, entry in self._walk():
                for _pause in self._add(path, entry):
                    yield self.outflow.take()
            if self.left_out:
                self.zip.writestr(LEFT_OUT, "".join(self.left_out))
        yield self.outflow.take()

    def _walk(self) -> Iterator[tuple[str, Entry]]:
        folders, room = [self.top.path], MAX_ENTRIES
        while folders:
            folder = folders.pop()
            try:
                for entry in self.files.entries(folder):
                    if not room:
                        return self._cut_short(folder, folders)
                    room -= 1
                    path = f"{folder.rstrip('/')}/{entry.name}"
                    if entry.is_folder:
                        folders.append(path)
                    yield path, entry
            except Refused:
                self._leave_out(folder, _("all that is in this folder, which you cannot open"))

    def _cut_short(self, folder: str, waiting: list[str]) -> None:
        why = _("An archive holds at most %(most)d entries. Use rsync.") % {"most": MAX_ENTRIES}
        self._leave_out(folder, _("the rest of this folder. %(why)s") % {"why": why})
        for other in waiting:
            self._leave_out(other, _("all that is in this folder. %(why)s") % {"why": why})

    def _add(self, path: str, entry: Entry) -> Iterator[None]:
        """Pauses whenever there is something to send."""
        try:
            if entry.is_file:
                entry = self.files.describe(path, follow=False)  # The listing may be hours old.
            if entry.is_file:
                yield from self._add_file(path, entry)
            elif entry.is_folder:
                self.zip.writestr(self._info(path, entry), "")
            elif entry.is_link:
                target = legible(self.files.link_target(path))
                self.zip.writestr(self._info(path, entry), target)
                self._leave_out(path, _("only the link is here, and not a copy of %(target)s") % {"target": target})
            else:
                self._leave_out(path, _("a pipe, a socket or a device"))
        except Refused:
            self._leave_out(path, _("it could not be read"))
        except Rewritten:
            self._leave_out(path, _("it changed while it was being read"))
        yield

    def _add_file(self, path: str, entry: Entry) -> Iterator[None]:
        info, pieces = self._info(path, entry), self.files.read_whole(path, entry)
        first = next(pieces)  # If it cannot be read, it need not be begun.
        try:
            with self.zip.open(info, "w") as member:
                member.write(first)
                for piece in pieces:
                    member.write(piece)
                    yield
        except (Refused, Rewritten):
            # Its start has been sent. But what the closing list of entries lacks is not unpacked.
            self.zip.filelist.remove(info)
            raise

    def _info(self, path: str, entry: Entry) -> zipfile.ZipInfo:
        time = max(entry.changed_at.timetuple()[:6], (1980, 1, 1, 0, 0, 0))
        info = zipfile.ZipInfo(self._name(path) + ("/" if entry.is_folder else ""), time)
        info.external_attr, info.file_size = entry.mode << 16, entry.size
        return info

    def _name(self, path: str) -> str:
        inner = path.removeprefix(self.top.path).lstrip("/")
        return legible(f"{self.top.name.strip('/') or 'root'}/{inner}").rstrip("/")

    def _leave_out(self, path: str, why: str) -> None:
        self.left_out.append(f"{self._name(path)}: {why}\n")
