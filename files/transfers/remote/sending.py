"""Sends a file or a range of it, or a folder as a zip archive."""

import os
import stat
import time
import zipfile
from contextlib import contextmanager
from typing import Any, Dict, Iterator, List, Optional, Tuple

from core.lossless import to_bytes
from files.transfers.remote.wire import CHUNK_BYTES, Message, Refusal, explained, program, say, send, stamp_of

COMPARED_BYTES = 32 * 1024
LEFT_OUT = "LEFT-OUT.txt"
ZIP_YEARS = (1980, 1, 1, 0, 0, 0), (2107, 12, 31, 0, 0, 0)


@program
def download(path: str, wanted: Dict[str, Any], archive: Dict[str, Any]) -> Message:
    """Whatever can be refused is refused before the message that begins it, which has "file" or "zip"."""
    place = to_bytes(path)
    with explained(place):
        if not stat.S_ISDIR(os.stat(place).st_mode):
            return _send_file(place, **wanted)
        os.scandir(place + b"/.").close()
    say({"zip": True})
    _Archive(place, **archive).send()
    return {"outcome": "sent"}


@contextmanager
def opened(path: bytes, flags: int = 0) -> Iterator[Tuple[int, os.stat_result]]:
    """Opening a pipe would wait for a writer, and opening a device may set it going."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise Refusal("not-regular", path)
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | flags)
    try:
        os.set_blocking(descriptor, True)
        yield descriptor, os.fstat(descriptor)
    finally:
        os.close(descriptor)


def steady_pieces(path: bytes, descriptor: int, info: os.stat_result, first: int, end: int) -> Iterator[bytes]:
    """The file as `info` describes it, though it may grow. If it is rewritten, a refusal replaces the last piece."""
    start, piece = os.pread(descriptor, min(info.st_size, COMPARED_BYTES), 0), b""
    while first < end:
        if piece:
            yield piece
        piece = os.pread(descriptor, min(CHUNK_BYTES, end - first), first)
        if not piece:
            raise Refusal("rewritten", path)
        first += len(piece)
    now = os.fstat(descriptor)
    has_only_grown = now.st_size > info.st_size and os.pread(descriptor, len(start), 0) == start
    if not (has_only_grown or stamp_of(now) == stamp_of(info)):
        raise Refusal("rewritten", path)
    yield piece


def _send_file(
    path: bytes, span: Optional[List[Optional[int]]], if_range: Optional[str], if_match: List[str]
) -> Message:
    with opened(path) as (descriptor, info):
        size, stamp = info.st_size, stamp_of(info)
        if if_match and f'"{stamp}"' not in if_match:
            raise Refusal("other-version", path)
        span = span if if_range in (None, f'"{stamp}"') else None
        first, end, _step = slice(*span or [None]).indices(size)
        if span and first >= end:
            raise Refusal("past-the-end", path, size=size)
        pieces = steady_pieces(path, descriptor, info, first, end)
        piece = next(pieces)
        say({"file": stamp, "size": size, "first": first, "end": end, "is_part": bool(span)})
        send(piece)
        for piece in pieces:
            send(piece)
    return {"outcome": "sent"}


class _Outflow:
    """Gathers the many small writes of an archive."""

    def __init__(self) -> None:
        self._held = bytearray()

    def write(self, data: bytes) -> int:
        self._held += data
        if len(self._held) >= CHUNK_BYTES // 4:
            self.flush()
        return len(data)

    def flush(self) -> None:
        for at in range(0, len(self._held), 2 * CHUNK_BYTES):
            send(bytes(self._held[at : at + 2 * CHUNK_BYTES]))
        self._held.clear()


class _Archive:
    """Links are stored as links, so a loop of them is harmless. What is left out is named in a file of its own."""

    def __init__(self, top: bytes, names: List[str], most: int, words: Dict[str, str]) -> None:
        self.top, self.names, self.most, self.words = top, [to_bytes(name) for name in names], most, words
        outflow: Any = _Outflow()
        self.zip = zipfile.ZipFile(outflow, "w")
        self.left_out: List[str] = []

    def send(self) -> None:
        """It is closed only when whole, or what was cut short would end with a sound list of entries."""
        for path in self._walk():
            try:
                with explained(path):
                    self._add(path)
            except Refusal as refusal:
                self._leave_out(path, "rewritten" if refusal.outcome == "rewritten" else "unreadable")
        if self.left_out:
            self.zip.writestr(LEFT_OUT, "".join(self.left_out))
        self.zip.close()

    def _walk(self) -> Iterator[bytes]:
        folders, room = [self.top], self.most
        while folders:
            folder = folders.pop()
            try:
                for path, is_folder in self._entries(folder):
                    if not room:
                        return self._cut_short(folder, folders)
                    room -= 1
                    if is_folder:
                        folders.append(path)
                    yield path
            except OSError:
                self._leave_out(folder, "closed")

    def _entries(self, folder: bytes) -> Iterator[Tuple[bytes, bool]]:
        if self.names and folder == self.top:
            for path in (os.path.join(folder, name) for name in self.names):
                yield path, os.path.isdir(path) and not os.path.islink(path)
            return
        # The dot is refused in a folder that can be listed but not entered.
        with os.scandir(folder + b"/.") as entries:
            for entry in entries:
                yield os.path.join(folder, entry.name), entry.is_dir(follow_symlinks=False)

    def _cut_short(self, folder: bytes, waiting: List[bytes]) -> None:
        self._leave_out(folder, "rest")
        for other in waiting:
            self._leave_out(other, "all")

    def _add(self, path: bytes) -> None:
        info = os.lstat(path)
        if stat.S_ISREG(info.st_mode):
            self._add_file(path)
        elif stat.S_ISDIR(info.st_mode):
            self.zip.writestr(self._member(path, info), "")
        elif stat.S_ISLNK(info.st_mode):
            target = _printable(os.readlink(path))
            self.zip.writestr(self._member(path, info), target)
            self._leave_out(path, "link", target=target)
        else:
            self._leave_out(path, "special")

    def _add_file(self, path: bytes) -> None:
        with opened(path, os.O_NOFOLLOW) as (descriptor, info):
            member, pieces = self._member(path, info), steady_pieces(path, descriptor, info, 0, info.st_size)
            first = next(pieces)  # If it cannot be read, it need not be begun.
            try:
                with self.zip.open(member, "w") as contents:
                    contents.write(first)
                    for piece in pieces:
                        contents.write(piece)
            except (Refusal, OSError):
                # Its start has been sent. But what the closing list of entries lacks is not unpacked.
                self.zip.filelist.remove(member)
                raise

    def _member(self, path: bytes, info: os.stat_result) -> zipfile.ZipInfo:
        changed_at = min(max(time.gmtime(info.st_mtime)[:6], ZIP_YEARS[0]), ZIP_YEARS[1])
        member = zipfile.ZipInfo(self._name(path) + ("/" if stat.S_ISDIR(info.st_mode) else ""), changed_at)
        member.external_attr, member.file_size = info.st_mode << 16, info.st_size
        return member

    def _name(self, path: bytes) -> str:
        inner = path[len(self.top) :].lstrip(b"/")
        return _printable((os.path.basename(self.top) or b"root") + b"/" + inner).rstrip("/")

    def _leave_out(self, path: bytes, why: str, **details: str) -> None:
        self.left_out.append(f"{self._name(path)}: {self.words[why] % details}\n")


def _printable(name: bytes) -> str:
    return name.decode(errors="backslashreplace")
