"""Where new contents wait until they are whole, and how they then become the file."""

import os
import stat
import time
from contextlib import suppress
from typing import List, Optional

from core.lossless import to_bytes, to_text
from files.transfers.remote.wire import Interrupted, Refusal, explained, say, stamp_of

NOTHING, ANYTHING = "none", "any"
PULSE_SECONDS = 20
ABANDONED_SECONDS = 24 * 3600
# As writers.sh has them.
OWN_STAMPS, MOST_OWN_STAMP_BYTES = "~/.cluster-portal/written", 1024 * 1024


def check_target(path: bytes, agreed: str) -> None:
    """`agreed` is the stamp of what may be replaced. This saves sending in vain, and write.sh has the last word."""
    if not os.path.lexists(path):
        if agreed not in (NOTHING, ANYTHING):
            raise Refusal("changed", path, stamp=NOTHING)
        return
    if agreed == NOTHING:
        raise Refusal("exists", path, stamp=stamp_of(os.stat(path)) if os.path.isfile(path) else "")
    info = os.stat(path)
    if not stat.S_ISREG(info.st_mode):
        raise Refusal("not-regular", path)
    if agreed not in (ANYTHING, stamp_of(info), stamp_of(info) + ":unused"):
        raise Refusal("changed", path, stamp=stamp_of(info))
    os.close(os.open(path, os.O_RDWR))


def make_folders(path: bytes) -> None:
    try:
        os.makedirs(path, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        while not os.path.lexists(path):
            path = os.path.dirname(path)
        raise Refusal("not-a-folder", path) from None


def require_room(folder: bytes, count: int, path: bytes) -> None:
    """A quota does not show here, and nor does anything on a disk that claims to have no size."""
    disk = os.statvfs(folder)
    if disk.f_blocks and count > disk.f_bavail * disk.f_frsize:
        raise Refusal("no-room", path)


class Staging:
    """A hidden folder beside the file, or in the home if only the file itself may be written.

    Only the person can enter it. Yet it hands on its parent's group and default ACL, so a file that is made in it is
    like any new file of that parent.
    """

    def __init__(self, folder: bytes) -> None:
        self.folder, self.data, self.record = folder, folder + b"/data", folder + b"/pieces"
        self._new_stamps: List[str] = []

    @classmethod
    def find(cls, path: bytes, name: str) -> Optional["Staging"]:
        return next((cls(folder) for folder in _places(path, name) if _is_own_folder(folder)), None)

    @classmethod
    def make(cls, path: bytes, name: str) -> "Staging":
        beside, at_home = _places(path, name)
        make_folders(os.path.dirname(beside))
        try:
            os.mkdir(beside, 0o700)
        except PermissionError:
            if not os.path.exists(path):
                raise
            os.makedirs(os.path.dirname(at_home), 0o700, exist_ok=True)
            os.mkdir(at_home, 0o700)
            return cls(at_home)
        return cls(beside)

    def remove(self) -> None:
        """It stays if write.sh has kept a copy in it."""
        for path in (self.data, self.record):
            with suppress(FileNotFoundError):
                os.unlink(path)
        with suppress(OSError):
            os.rmdir(self.folder)
        if self._new_stamps:
            _note_own(self._new_stamps)

    def copy_for(self, path: bytes) -> bytes:
        """Each try has a name of its own, since an earlier one's copy may have been kept."""
        return self.folder + b"/new-%d-" % os.getpid() + os.path.basename(path)[-200:]

    def put_in_place(self, path: bytes, agreed: str, script: str) -> None:
        with explained(path):
            stamp = stamp_of(os.stat(self.data))
            if agreed in (NOTHING, ANYTHING) and _link_or_move(self.data, path):
                self._new_stamps.append(stamp)
                return
            check_target(path, agreed)
            # write.sh removes its copy unless the file is damaged. The pieces outlast that, for another try.
            if not _link_or_move(self.data, self.copy_for(path)):
                raise Refusal("locked", path)
            _write_in_place(path, self.copy_for(path), agreed, script)


class Stagings:
    """For files that come whole. One serves all those in a row that go to the same folder.

    The portal has no record of these, and a program that is killed cannot clean up. So a link in the home leads to
    each while it is in use, and a later upload removes what has been abandoned.
    """

    def __init__(self) -> None:
        self._staging: Optional[Staging] = None
        self._links = os.path.expanduser(b"~/.cluster-portal/uploading")
        self._link = os.path.join(self._links, os.urandom(8).hex().encode())
        with suppress(OSError):
            for name in os.listdir(self._links):
                with suppress(OSError):
                    _clear_if_abandoned(os.path.join(self._links, name))

    def for_file(self, path: bytes) -> Staging:
        is_beside = self._staging and os.path.dirname(self._staging.folder) == os.path.dirname(path)
        if self._staging is None or not is_beside or os.path.islink(path):
            self.close()
            self._staging = Staging.make(path, os.urandom(8).hex())
            with suppress(OSError):  # A full home must not stop an upload to another disk.
                for folder in (os.path.dirname(self._links), self._links):
                    os.makedirs(folder, 0o700, exist_ok=True)
                os.symlink(self._staging.folder, self._link)
        return self._staging

    def close(self) -> None:
        if self._staging:
            self._staging.remove()
            with suppress(OSError):
                os.unlink(self._link)
        self._staging = None


def _clear_if_abandoned(link: bytes) -> None:
    folder = os.readlink(link)
    used_at = max(os.lstat(path).st_mtime for path in (link, folder, folder + b"/data") if os.path.lexists(path))
    if used_at < time.time() - ABANDONED_SECONDS:
        if _is_own_folder(folder):
            Staging(folder).remove()
        os.unlink(link)


def _is_own_folder(path: bytes) -> bool:
    """In a shared folder, someone else could have taken the name."""
    try:
        info = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    return stat.S_ISDIR(info.st_mode) and (info.st_uid == os.geteuid() or info.st_uid == _owner_of_new_files(path))


def _owner_of_new_files(folder: bytes) -> Optional[int]:
    """Some disks, such as Windows shares and buckets, give every file the same one."""
    probe = os.path.join(folder, os.urandom(8).hex().encode())
    try:
        descriptor = os.open(probe, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except OSError:
        return None
    try:
        return os.fstat(descriptor).st_uid
    finally:
        os.close(descriptor)
        os.unlink(probe)


def _places(path: bytes, name: str) -> List[bytes]:
    beside = os.path.dirname(os.path.realpath(path) if os.path.islink(path) else path)
    folders = [beside, os.path.expanduser(b"~/.cluster-portal")]
    return [os.path.join(folder, f".upload-{name}".encode()) for folder in folders]


def _note_own(stamps: List[str]) -> None:
    """So that write.sh does not take these new files for a running job's."""
    path = os.path.expanduser(OWN_STAMPS)
    with suppress(OSError):
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "a") as file:
            if file.tell() >= MOST_OWN_STAMP_BYTES:
                file.truncate(0)
            file.writelines(f"{stamp}\n" for stamp in stamps)


def _link_or_move(path: bytes, new_path: bytes) -> bool:
    """False if the name is taken. A link is atomic on NFS too, but not every disk has hard links."""
    try:
        os.link(path, new_path)
    except OSError:
        if os.path.lexists(new_path):
            return os.path.samestat(os.lstat(path), os.lstat(new_path))
        os.rename(path, new_path)
    return True


def _write_in_place(path: bytes, copy: bytes, agreed: str, script: str) -> None:
    import subprocess  # It takes as long to import as all the rest, and a new file does without it.

    argv = [b"bash", b"-c", to_bytes(script), b"bash", path, copy, b"", b"whole", agreed.encode()]
    writer = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    while True:
        with suppress(Interrupted):  # It goes on when the connection is gone.
            try:
                output, errors = writer.communicate(timeout=PULSE_SECONDS)
                break
            except subprocess.TimeoutExpired:
                say({"is_working": True})
    outcome, _space, stamp = output.decode().strip().partition(" ")
    if outcome != "written":  # It says nothing if it is killed.
        raise Refusal(outcome or "failed", path, stamp=stamp, copy=to_text(copy), cause=to_text(errors.strip()[-300:]))
