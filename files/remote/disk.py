"""Careful ways to do ordinary things to files."""

import ctypes
import errno
import os
import stat
import subprocess
from contextlib import suppress
from typing import IO, Callable, Iterator, List, Tuple

CHUNK_BYTES = 1024 * 1024
AT_FDCWD, RENAME_NOREPLACE = -100, 1
CODES = {
    errno.ENOENT: "missing",
    errno.EACCES: "denied",
    errno.EPERM: "denied",
    errno.ENOSPC: "full",
    errno.EDQUOT: "full",
    errno.ELOOP: "loop",
    errno.ENOTDIR: "not_folder",
    errno.EEXIST: "exists",
}


class Refusal(Exception):
    """The portal has words for each code."""

    def __init__(self, code: str, path: str, detail: object = "") -> None:
        self.code, self.path, self.detail = code, path, detail

    @classmethod
    def of(cls, error: OSError, path: str) -> "Refusal":
        return cls(CODES.get(error.errno or 0, "other"), path, error.strerror or str(error))


def walk(
    top: str, on_error: Callable[[Refusal], None], skips: Callable[[str], bool] = lambda _path: False
) -> Iterator[Tuple[str, os.stat_result]]:
    """Each folder before what it holds. Links are never followed."""
    waiting = [top]
    while waiting:
        path = waiting.pop()
        try:
            facts = os.lstat(path)
            names = sorted(os.listdir(path), reverse=True) if stat.S_ISDIR(facts.st_mode) else []
        except OSError as error:
            on_error(Refusal.of(error, path))
            continue
        yield path, facts
        waiting.extend(inner for inner in (os.path.join(path, name) for name in names) if not skips(inner))


def ancestors(path: str) -> List[str]:
    """From the root down to the path itself, where links really lead."""
    found = [os.path.realpath(path)]
    while found[0] != "/":
        found.insert(0, os.path.dirname(found[0]))
    return found


def holds(entry: str, path: str) -> bool:
    """Whether `path` is, or lies in, the entry itself. Folders are known by what they are, and not by name."""
    facts = os.lstat(entry)
    return any(os.path.samestat(facts, os.stat(above)) for above in ancestors(path) if os.path.exists(above))


def require_folder(path: str) -> None:
    try:
        os.stat(os.path.join(path, "."))
    except OSError as error:
        raise Refusal.of(error, path) from None


def require_room(folder: str, size: int, count: int) -> None:
    """A disk that reports no figures is believed to have room. A quota shows only when it is reached."""
    disk = os.statvfs(folder)
    free = disk.f_bavail * disk.f_frsize
    if disk.f_blocks and size > free:
        raise Refusal("too_large", folder, [size, free])
    if disk.f_files and count > disk.f_favail:
        raise Refusal("too_many", folder)


def rename_new(source: str, destination: str) -> None:
    """Raises FileExistsError, and replaces nothing, even if the name appears at the last moment."""
    rename = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)
    if rename:
        if rename(AT_FDCWD, os.fsencode(source), AT_FDCWD, os.fsencode(destination), RENAME_NOREPLACE) == 0:
            return
        number = ctypes.get_errno()
        if number not in (errno.EINVAL, errno.ENOSYS):
            raise OSError(number, os.strerror(number))
    rename_over_placeholder(source, destination)


def rename_over_placeholder(source: str, destination: str) -> None:
    """NFS and Lustre cannot rename on a condition. But they can take a name only if it is free."""
    facts = os.lstat(source)
    is_folder = stat.S_ISDIR(facts.st_mode)
    if is_folder:
        os.mkdir(destination, 0)
    else:
        create(destination, 0).close()
    placeholder = os.lstat(destination)
    try:
        os.rename(source, destination)
    except OSError:
        # NFS can report a failure though it has renamed, as when a request was sent twice.
        now = fresh_facts(destination)
        if os.path.samestat(now, facts):
            return
        if os.path.samestat(now, placeholder):
            (os.rmdir if is_folder else os.unlink)(destination)
        raise


def fresh_facts(path: str) -> os.stat_result:
    """NFS remembers for a minute what another node may have changed. Unlike stat, opening makes it ask its server."""
    with suppress(OSError):
        os.close(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK))
    return os.lstat(path)


def create(path: str, mode: int) -> IO[bytes]:
    return open(path, "xb", opener=lambda path, flags: os.open(path, flags, mode))


def open_regular(path: str) -> IO[bytes]:
    """What was a file a moment ago may now be a link to something private, or a pipe that never ends."""
    return os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


def pour(source: IO[bytes], sink: IO[bytes], size: int, advance: Callable[[int], None]) -> int:
    """At most `size` bytes, and says how many. A long run of zeros stays a hole."""
    done = 0
    while done < size:
        chunk = source.read(min(CHUNK_BYTES, size - done))
        if not chunk:
            break
        if chunk == bytes(len(chunk)) and len(chunk) == CHUNK_BYTES:
            sink.seek(len(chunk), os.SEEK_CUR)
        else:
            sink.write(chunk)
        done += len(chunk)
        advance(len(chunk))
    sink.truncate()
    return done


def erase(path: str, on_line: Callable[[], None] = lambda: None) -> None:
    """rm is safe against a folder that is swapped for a link meanwhile, and stays on one disk."""
    command = ["rm", "-rfv", "--one-file-system", "--", path]
    complaint = b""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as rm:
        try:
            for line in rm.stdout or ():
                if line.startswith(b"rm: "):
                    complaint = complaint or line
                else:
                    on_line()
        finally:
            rm.kill()
    if os.path.lexists(path):
        raise Refusal("not_erased", path, os.fsdecode(complaint).strip()[:400])


def unlock(path: str) -> None:
    """Nothing can be removed from a read-only folder, such as package managers make."""
    locked = ["-xdev", "-type", "d", "!", "-perm", "-u+rwx"]
    subprocess.call(["find", path, *locked, "-execdir", "chmod", "u+rwx", "{}", ";"], env={"PATH": "/usr/bin:/bin"})
