"""Receives a whole file, a batch of files, or a piece of one. Each program says "ready" before it reads any of it."""

import fcntl
import hashlib
import os
import time
from contextlib import closing, contextmanager, suppress
from typing import IO, Any, Dict, Iterable, Iterator, List

from core.lossless import to_bytes, to_text
from files.transfers.remote.staging import (
    ANYTHING,
    NOTHING,
    Staging,
    Stagings,
    check_target,
    make_folders,
    require_room,
)
from files.transfers.remote.wire import CHUNK_BYTES, Message, Refusal, explained, hear, incoming, program, say

LOCK_SECONDS = 10
WRITTEN = {"outcome": "written"}


@program
def check(path: str) -> Message:
    place = to_bytes(path)
    with explained(place):
        check_target(place, NOTHING if os.path.isfile(place) else ANYTHING)
    return {"outcome": "done"}


@program
def whole(path: str, size: int, digest: str, agreed: str, script: str) -> Message:
    place = to_bytes(path)
    with explained(place), closing(Stagings()) as stagings:
        check_target(place, agreed)
        staging = stagings.for_file(place)
        require_room(staging.folder, size, place)
        _say_ready(staging, place, is_last=True)
        _receive(staging, place, incoming(size), digest, agreed, script)
    return WRITTEN


@program
def batch(path: str, most: int, script: str) -> Message:
    """An entry that is refused does not stop the others."""
    folder, problems, count = to_bytes(path), [], 0
    say({"ready": ""})
    with closing(Stagings()) as stagings:
        for count, entry in enumerate(_entries(folder, most), 1):  # noqa: B007
            contents = incoming(entry.get("size", 0))
            try:
                _receive_entry(stagings, folder, entry, contents, script)
            except Refusal as refusal:
                problems.append({"name": entry["name"], **refusal.report})
            for _unused in contents:
                pass
    return {"outcome": "batch", "written": count - len(problems), "problems": problems}


@program
def piece(
    path: str, name: str, size: int, offset: int, length: int, digests: Dict[str, str], agreed: str, script: str
) -> Message:
    """It takes the place of all that follows `offset`. The piece that reaches `size` finishes the upload."""
    place = to_bytes(path)
    with explained(place):
        check_target(place, agreed)
        staging = Staging.find(place, name) or Staging.make(place, name)
        with _locked(staging, place) as record:
            pieces = _keep_until(offset, staging, record, place)
            require_room(staging.folder, size - offset, place)
            _say_ready(staging, place, is_last=offset + length == size)
            with open(staging.data, "ab") as file:
                _store(file, incoming(length), digests["sha256"], place)
            if length:
                record.write(f"{offset + length} {digests['sha256']}\n")
                record.flush()
                pieces.append({"sha256": digests["sha256"]})
            if offset + length < size:
                return {"outcome": "received", "received": offset + length}
            _check_whole(staging, pieces, digests, place)
            staging.put_in_place(place, agreed, script)
        staging.remove()
    return WRITTEN


@program
def status(path: str, name: str) -> Message:
    place = to_bytes(path)
    with explained(place):
        staging, pieces = Staging.find(place, name), []
        if staging:
            with _locked(staging, place) as record:
                pieces = _pieces(staging, record)
    return {"outcome": "received", "received": pieces[-1]["end"] if pieces else 0, "pieces": pieces}


@program
def discard(path: str, name: str) -> Message:
    place = to_bytes(path)
    with explained(place):
        staging = Staging.find(place, name)
        if staging:
            with _locked(staging, place):  # On NFS, a folder cannot go while a file in it is open.
                pass
            staging.remove()
    return {"outcome": "discarded"}


def _say_ready(staging: Staging, path: bytes, *, is_last: bool) -> None:
    """Names the copy, if what comes next completes one that is then written over a file."""
    say({"ready": to_text(staging.copy_for(path)) if is_last and os.path.exists(path) else ""})


def _receive(staging: Staging, path: bytes, contents: Iterable[bytes], digest: str, agreed: str, script: str) -> None:
    try:
        with open(staging.data, "xb") as file:
            _store(file, contents, digest, path)
        staging.put_in_place(path, agreed, script)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(staging.data)


def _store(file: IO[bytes], contents: Iterable[bytes], digest: str, path: bytes) -> None:
    found = hashlib.sha256()
    for data in contents:
        file.write(data)
        if digest:
            found.update(data)
    if digest and digest != found.hexdigest():
        raise Refusal("damaged", path)


def _entries(folder: bytes, most: int) -> Iterator[Message]:
    for number in range(1, most + 2):
        try:
            entry = hear()
            if entry is None:
                return
            is_sound = number <= most and _is_sound(**entry)
        except (ValueError, TypeError, RecursionError):
            is_sound = False
        if not (is_sound and entry):
            raise Refusal("malformed", folder, number=number)
        yield entry


def _is_sound(name: Any, size: Any = 0, sha256: Any = "", replace: Any = False, stamp: Any = "") -> bool:
    if [type(value) for value in (name, size, sha256, replace, stamp)] != [str, int, str, bool, str]:
        return False
    parts = to_bytes(name[:-1] if name.endswith("/") else name).split(b"/")
    is_inside = not {b"", b".", b".."} & set(parts)
    return is_inside and "\0" not in name + stamp and size >= 0 and not (size and name.endswith("/"))


def _receive_entry(stagings: Stagings, folder: bytes, entry: Message, contents: Iterable[bytes], script: str) -> None:
    path = os.path.join(folder, to_bytes(entry["name"]).rstrip(b"/"))
    with explained(path):
        if entry["name"].endswith("/"):
            make_folders(path)
            return
        agreed = (entry.get("stamp") or ANYTHING) if entry.get("replace") else NOTHING
        digest = entry.get("sha256", "").lower()
        # So a batch may be sent again when its answer was lost, and nobody is asked about a file that is the same.
        if digest and os.path.isfile(path) and _has(path, entry.get("size", 0), digest):
            return
        check_target(path, agreed)
        _receive(stagings.for_file(path), path, contents, digest, agreed, script)


def _has(path: bytes, size: int, digest: str) -> bool:
    return os.path.getsize(path) == size and os.access(path, os.R_OK) and _digest_of(path) == digest


@contextmanager
def _locked(staging: Staging, path: bytes) -> Iterator[IO[str]]:
    """An earlier request of the same upload may not have ended yet. A disk without locks fails in another way."""
    with open(staging.record, "a+") as record:
        for _try in range(LOCK_SECONDS * 20):
            try:
                fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.05)
                continue
            except OSError:
                pass
            yield record
            return
    raise Refusal("busy", path)


def _pieces(staging: Staging, record: IO[str]) -> List[Message]:
    """Those that were checked, and are still there. The data may go on with part of one that was cut off."""
    try:
        info = os.stat(staging.data)
    except FileNotFoundError:
        return []
    if info.st_nlink > 1:  # It became the file, or a copy to be kept, and then the program was killed.
        os.unlink(staging.data)
        return []
    record.seek(0)
    lines = [line.split() for line in record if line.endswith("\n")]
    return [{"end": int(end), "sha256": digest} for end, digest in lines if int(end) <= info.st_size]


def _keep_until(offset: int, staging: Staging, record: IO[str], path: bytes) -> List[Message]:
    pieces = _pieces(staging, record)
    ends = [0] + [piece["end"] for piece in pieces]
    if offset not in ends:
        raise Refusal("gap", path, received=ends[-1])
    kept = pieces[: ends.index(offset)]
    record.truncate(sum(len(f"{piece['end']} {piece['sha256']}\n") for piece in kept))
    with suppress(FileNotFoundError):
        os.truncate(staging.data, offset)
    return kept


def _check_whole(staging: Staging, pieces: List[Message], digests: Dict[str, str], path: bytes) -> None:
    of_pieces = hashlib.sha256("".join(piece["sha256"] for piece in pieces).encode()).hexdigest()
    is_same = digests["pieces_sha256"] in ("", of_pieces)
    if not is_same or (digests["file_sha256"] and digests["file_sha256"] != _digest_of(staging.data)):
        staging.remove()
        raise Refusal("damaged", path)


def _digest_of(path: bytes) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        for number, data in enumerate(iter(lambda: file.read(CHUNK_BYTES), b""), 1):
            digest.update(data)
            if number % 100 == 0:
                say({"is_working": True})
    return digest.hexdigest()
