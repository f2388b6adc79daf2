"""Copies a home in the background. The home itself is only read, and root never opens anything in it.

tar reads it as its owner. For a hand-over another tar unpacks that as the recipient, so a link in either home leads
nowhere that its owner could not already go. A copy gets its real name only once it has been counted.
"""

import contextlib
import json
import os
import pwd
import shutil
import signal
import subprocess
from pathlib import Path
from typing import IO, Any, Callable, Iterator, List, Optional

from . import listing
from .people import as_person, become
from .records import Record
from .system import ENVIRONMENT, Json, Refused

LOOK_SECONDS = 3
PACK = ["tar", "--create", "--format=gnu", "--sparse", "--no-recursion", "--no-unquote", "--null"]


def start(record: Record, attempt: int, rules: Json, is_locked: Callable[[], bool]) -> None:
    with record.hold() as hold:
        record.write("failed", {})
        record.write("attempt", {"number": attempt})
        if os.fork() == 0:
            try:
                _detach(keeping=hold.fileno())
                with _watched(record, is_locked):
                    done = Copy(record, rules, hold).make()
                record.write("done", done)
            except Exception as error:
                record.write("failed", {"message": str(error)})
            finally:
                os._exit(0)


def _detach(keeping: int) -> None:
    """From the SSH session, which would wait for its output, and from the lock that other requests wait for."""
    os.setsid()
    os.chdir("/")
    os.umask(0o077)
    os.nice(10)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/proc/self/fd")):  # noqa: PTH208
        if descriptor != keeping:
            os.dup2(nowhere, descriptor)


@contextlib.contextmanager
def _watched(record: Record, is_locked: Callable[[], bool]) -> Iterator[None]:
    """Stops the block soon after the plan is cancelled or the account is unlocked, also by hand."""

    def look(*_signal: object) -> None:
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):  # A directory may be down for a while.
            if not is_locked():
                record.cancel()
        if record.read("cancelled"):
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            os.killpg(0, signal.SIGTERM)
            raise Refused("it was cancelled")
        signal.alarm(LOOK_SECONDS)

    signal.signal(signal.SIGALRM, look)
    signal.alarm(LOOK_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)


class Copy:
    def __init__(self, record: Record, rules: Json, hold: IO[str]) -> None:
        self.record, self.rules, self.hold = record, rules, hold
        self.plan = record.read("plan")
        self.owner = pwd.getpwnam(self.plan["login"])
        self.recipient = pwd.getpwnam(self.plan["to"]) if self.plan["to"] else None
        self.name = f"{self.owner.pw_name}-{record.id[:8]}"
        self.names, self.log = record.folder / "names", record.folder / "log"

    def make(self) -> Json:
        if "hook" in self.rules:
            return self._by_hook()
        with self.names.open("wb") as names, (self.record.folder / "left-out").open("wb") as omitted:
            listed = listing.write_lists(self.owner, names, omitted, for_another=bool(self.recipient))
        place = self._hand_over(self.recipient, listed) if self.recipient else self._archive(listed)
        self.names.unlink()
        return {"place": str(place), **listed}

    def _by_hook(self) -> Json:
        request = {"id": self.record.id, "home": self.owner.pw_dir, **self.plan}
        with self._running([self.rules["hook"]], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as hook:
            said = hook.communicate(json.dumps(request).encode())[0]
        return {"place": said.decode(errors="replace").strip().rpartition("\n")[2][:500], "by_hook": True}

    def _archive(self, listed: Json) -> Path:
        place = Path(self.rules["archive_dir"], f"{self.name}.tar.gz")
        draft = place.with_name(f".{place.name}.partial")
        try:
            with draft.open("wb") as file:
                _require_room(place.parent, listed)
                self._pack(["--gzip", "--mode=ug-s"], file)
                os.fsync(file.fileno())
            with self._running(["tar", "--list", "--gzip", f"--file={draft}"], stdout=subprocess.PIPE) as tar:
                count = sum(1 for _line in tar.stdout or ())
            self._require_whole(count, listed)
            draft.replace(place)
        finally:
            with contextlib.suppress(FileNotFoundError):
                draft.unlink()
        return place

    def _hand_over(self, recipient: pwd.struct_passwd, listed: Json) -> Path:
        """Always into a new, empty folder: a link that an earlier attempt made must not be written through."""
        place = Path(recipient.pw_dir, f"from-{self.name}")
        draft = place.with_name(f".{place.name}.partial")
        if as_person(recipient, place.exists):  # Cut off at the very end.
            self._require_whole(as_person(recipient, lambda: _count(place)), listed)
            return place
        try:
            as_person(recipient, lambda: _prepare(draft, listed))
            unpack = ["tar", "--extract", "--file=-", f"--directory={draft}"]
            with self._running(unpack, recipient, stdin=subprocess.PIPE) as tar:
                self._pack(["--mode=u+rwX,go=,ug-s"], tar.stdin)
            self._require_whole(as_person(recipient, lambda: _count(draft)), listed)
            as_person(recipient, lambda: os.rename(draft, place))  # noqa: PTH104
        finally:
            as_person(recipient, lambda: _discard(draft))
        return place

    def _pack(self, options: List[str], output: Optional[IO[bytes]]) -> None:
        argv = [*PACK, *options, "--file=-", f"--directory={self.owner.pw_dir}", "--files-from=-"]
        with self.names.open("rb") as names, self._running(argv, self.owner, stdin=names, stdout=output) as tar:
            tar.wait()

    @contextlib.contextmanager
    def _running(
        self, argv: List[str], account: Optional[pwd.struct_passwd] = None, **streams: Any
    ) -> Iterator["subprocess.Popen[bytes]"]:
        """Its messages name files, so they stay in root's log. It keeps the record held, should it outlive us."""
        as_whom = (lambda: become(account)) if account else None
        options = {"env": ENVIRONMENT, "preexec_fn": as_whom, "pass_fds": [self.hold.fileno()], **streams}
        with self.log.open("ab") as log, subprocess.Popen(argv, stderr=log, **options) as process:
            yield process
        if process.returncode:
            raise OSError(f"{argv[0]} failed with status {process.returncode}; root can read why in {self.log}")

    def _require_whole(self, count: int, listed: Json) -> None:
        if self.record.read("cancelled"):
            raise Refused("it was cancelled")
        if count != listed["entries"]:
            raise OSError(f"the copy has {count} files and folders, and should have {listed['entries']}")


def _require_room(folder: Path, listed: Json) -> None:
    """A full file system would stop everyone's work, so a twentieth of what is free stays free."""
    free = shutil.disk_usage(str(folder)).free
    if listed["bytes"] > free * 0.95:
        raise OSError(f"the copy needs {listed['bytes'] // 2**20} MiB, and {folder} has {free // 2**20} MiB free")


def _prepare(draft: Path, listed: Json) -> None:
    _discard(draft)
    _require_room(draft.parent, listed)
    draft.mkdir()


def _count(folder: Path) -> int:
    return sum(len(folders) + len(files) for _parent, folders, files in os.walk(folder))


def _discard(draft: Path) -> None:
    """The only thing that is ever deleted: an unfinished copy."""
    if draft.exists():
        shutil.rmtree(str(draft))
