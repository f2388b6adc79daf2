"""What is in a home, and what of it goes in a copy. It is read only as its owner, and no link is followed."""

import os
import pwd
import re
import stat
import time
from collections import Counter
from pathlib import Path
from typing import IO, Callable, Dict, Iterator, List, Optional, Set, Tuple

from .homes import MAX_KEY_FILE_BYTES, start_of
from .people import as_person
from .system import Json, Refused

MEASURE_SECONDS = 45
SECRET_NAMES = {b".ssh", b".gnupg", b".aws", b".netrc", b".git-credentials", b".pgpass", b".env"}
PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File-")
MAX_PRIVATE_KEY_BYTES = 32768

LeaveOut = Callable[[bytes, str], object]
"""Is told a path, and the reason."""


class Size:
    """As du counts it: the blocks in use, and a file with several names once."""

    def __init__(self) -> None:
        self.bytes = self.entries = 0
        self._linked: Set[int] = set()

    def add(self, status: os.stat_result) -> None:
        self.entries += 1
        if status.st_ino not in self._linked:
            self.bytes += status.st_blocks * 512
        if status.st_nlink > 1 and not stat.S_ISDIR(status.st_mode):
            self._linked.add(status.st_ino)


def measure(owner: pwd.struct_passwd) -> Json:
    """A large home is counted only in part, so that the answer comes in time."""

    def count() -> Json:
        size, is_whole, deadline = Size(), True, time.monotonic() + MEASURE_SECONDS
        for _path, status in _walk(owner, lambda _path, _reason: None, for_another=False):
            size.add(status)
            if time.monotonic() > deadline:
                is_whole = False
                break
        return {"bytes": size.bytes, "entries": size.entries, "is_whole": is_whole, "keys": _count_keys()}

    return {"home": owner.pw_dir, **as_person(owner, count, seconds=MEASURE_SECONDS + 10)}


def write_lists(owner: pwd.struct_passwd, names: IO[bytes], omitted: IO[bytes], *, for_another: bool) -> Json:
    """`names` gets what is to be copied, as tar reads it. `omitted` gets the rest, with the reasons."""

    def write() -> Json:
        size = Size()
        left_out: Dict[str, int] = Counter()

        def leave_out(path: bytes, reason: str) -> None:
            left_out[reason] += 1
            omitted.write(f"{reason} {repr(path)[1:]}\n".encode())

        for path, status in _walk(owner, leave_out, for_another=for_another):
            size.add(status)
            names.write(path + b"\0")
        names.flush()
        omitted.flush()
        return {"bytes": size.bytes, "entries": size.entries, "left_out": left_out}

    listed: Json = as_person(owner, write)
    return listed


def _walk(owner: pwd.struct_passwd, leave_out: LeaveOut, for_another: bool) -> Iterator[Tuple[bytes, os.stat_result]]:
    """Depth first, which tar needs to fill a folder that is not writable."""
    os.chdir(owner.pw_dir)
    home = os.lstat(".")
    if home.st_uid != owner.pw_uid:
        raise Refused(f"{owner.pw_dir} does not belong to {owner.pw_name}")
    mounts, due = _mount_points(), _children(b".")
    while due:
        path = due.pop()
        try:
            status = os.lstat(path)
            is_mount = status.st_dev != home.st_dev or path in mounts
            reason = "mounted" if is_mount else _why_not(path, status, for_another)
            if not reason and stat.S_ISDIR(status.st_mode):
                due += _children(path)
        except OSError:
            reason = "unreadable"
        if reason:
            leave_out(path, reason)
        else:
            yield path, status


def _children(folder: bytes) -> List[bytes]:
    return [folder + b"/" + name for name in sorted(os.listdir(folder), reverse=True)]  # noqa: PTH208


def _why_not(path: bytes, status: os.stat_result, for_another: bool) -> str:
    is_file = stat.S_ISREG(status.st_mode)
    if not (is_file or stat.S_ISDIR(status.st_mode) or stat.S_ISLNK(status.st_mode)):
        return "special"
    if for_another and (path.startswith(b"./.") or path.rpartition(b"/")[2] in SECRET_NAMES):
        return "private"
    if for_another and status.st_uid != os.getuid():  # Such as a hard link to a colleague's file.
        return "not_theirs"
    if is_file and not os.access(path, os.R_OK):
        return "unreadable"
    return "private" if for_another and is_file and _holds_private_key(path, status) else ""


def _holds_private_key(path: bytes, status: os.stat_result) -> bool:
    if status.st_size > MAX_PRIVATE_KEY_BYTES:
        return False
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return bool(PRIVATE_KEY.search(file.read(MAX_PRIVATE_KEY_BYTES) or b""))


def _mount_points() -> Set[bytes]:
    """Below the current folder. A bind mount can have the same device as the home."""
    here = bytes(Path.cwd()) + b"/"
    written = (line.split()[4] for line in Path("/proc/self/mountinfo").read_bytes().splitlines())
    points = (re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code.group(1), 8)]), point) for point in written)
    return {b"./" + point[len(here) :] for point in points if point.startswith(here)}


def _count_keys() -> Optional[int]:
    try:
        text = start_of(Path(".ssh/authorized_keys"))
    except OSError:
        return None
    lines = [line for line in text.splitlines() if line.strip() and not line.lstrip().startswith(b"#")]
    return len(lines) if len(text) < MAX_KEY_FILE_BYTES else None
