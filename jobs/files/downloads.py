"""A file, or a folder as a zip archive, passed on as it is read."""

import io
import zipfile
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any

from clusters.ssh.sftp import Cause, Entry, Files, Refused
from jobs.files.places import Place
from jobs.files.reading import require_regular

# An archive ends with a list of its entries, which is held in memory until then.
MAX_ENTRIES = 100_000
LEFT_OUT = "LEFT-OUT.txt"


@dataclass(frozen=True)
class Download:
    entry: Entry
    pieces: Generator[bytes]
    """Holds a connection until it is read to its end, or closed."""


def start_download(place: Place) -> Download:
    """Whatever can be refused is refused here, before any of the response has gone."""
    found = []

    def pieces() -> Generator[bytes]:
        with place.opened(is_transfer=True) as files:
            entry = files.describe(place.path)
            found.append(entry)
            if entry.is_folder:
                next(files.entries(place.path), None)
                source = _zipped(files, place)
            else:
                require_regular(place, entry)
                source = files.read(place.path, entry.size)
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


def _zipped(files: Files, place: Place) -> Iterator[bytes]:
    """Links are stored as links, so a loop of them is harmless. What is left out is named in a file of its own."""
    outflow, left_out, top = _Outflow(), list[str](), place.name.strip("/") or "root"
    with zipfile.ZipFile(outflow, "w") as archive:
        for count, (path, entry) in enumerate(_walk(files, place.path, left_out)):
            name = _printable(f"{top}/{path.removeprefix(place.path).lstrip('/')}")
            if count == MAX_ENTRIES:
                left_out.append(f"{name}, and all after it: an archive holds at most {MAX_ENTRIES} entries. Use rsync.")
                break
            try:
                for _piece in _add(archive, files, path, name, entry):
                    yield outflow.take()
            except Refused:
                left_out.append(f"{name}: not a regular file that you can read")
        if left_out:
            archive.writestr(LEFT_OUT, _printable("\n".join(left_out)) + "\n")
    yield outflow.take()


def _walk(files: Files, top: str, left_out: list[str]) -> Iterator[tuple[str, Entry]]:
    folders = [top]
    while folders:
        folder = folders.pop()
        try:
            for entry in files.entries(folder):
                path = f"{folder.rstrip('/')}/{entry.name}"
                folders += [path] * entry.is_folder
                yield path, entry
        except Refused:
            left_out.append(f"{folder}: not a folder that you can read")


def _add(archive: zipfile.ZipFile, files: Files, path: str, name: str, entry: Entry) -> Iterator[None]:
    """Pauses whenever there is something to send."""
    info = zipfile.ZipInfo(name + "/" * entry.is_folder, max(entry.changed_at.timetuple()[:6], (1980, 1, 1, 0, 0, 0)))
    info.external_attr, info.file_size = entry.mode << 16, entry.size
    if entry.is_folder or entry.is_link:
        archive.writestr(info, _printable(files.link_target(path)) if entry.is_link else "")
    elif entry.is_file:
        pieces = files.read(path, entry.size)
        first = next(pieces, b"")  # If it cannot be read, it must not be begun.
        with archive.open(info, "w") as member:
            member.write(first)
            for piece in pieces:
                member.write(piece)
                yield
    else:
        raise Refused(Cause.OTHER)
    yield


def _printable(name: str) -> str:
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
