"""What the helper has planned or made. Each record is a folder that only root can open, with a file for each fact."""

import fcntl
import json
import os
from pathlib import Path
from typing import IO, List

from .system import Json, require_roots_own


def _state_dir(config: Json) -> Path:
    return Path(config.get("state_dir", "/var/lib/cluster-portal-helper"))


class Record:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def of(cls, config: Json, uid: int, plan_id: str) -> "Record":
        """That of a plan for a home."""
        return cls.named(config, f"{uid}.{plan_id}")

    @classmethod
    def named(cls, config: Json, name: str) -> "Record":
        state_dir = _state_dir(config)
        if state_dir.exists():
            require_roots_own(state_dir)
        return cls(state_dir / name)

    @classmethod
    def matching(cls, config: Json, pattern: str) -> List["Record"]:
        return [cls(folder) for folder in _state_dir(config).glob(pattern)]

    @property
    def id(self) -> str:
        return self.folder.name.partition(".")[2]

    @property
    def state(self) -> str:
        """A plan that is not on record counts as cancelled, since nothing will come of it."""
        is_copying = self._is_held()  # First, or a copy that ends just now would seem to have been cut off.
        if self.read("done"):
            return "done"
        if is_copying:
            return "copying"
        if self.read("cancelled") or not self.read("plan"):
            return "cancelled"
        return "failed" if self.read("attempt") else "waiting"

    def read(self, fact: str) -> Json:
        try:
            value: Json = json.loads((self.folder / f"{fact}.json").read_bytes())
        except FileNotFoundError:
            return {}
        return value

    def write(self, fact: str, value: Json) -> None:
        for folder in (self.folder.parent, self.folder):
            folder.mkdir(0o700, exist_ok=True)
        draft = self.folder / f"{fact}.{os.getpid()}"
        with draft.open("w") as file:
            json.dump(value, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.folder / f"{fact}.json")

    def cancel(self) -> None:
        """A copy that is under way looks for this every few seconds."""
        if self.read("plan") and not self.read("cancelled"):
            self.write("cancelled", {"cancelled": True})

    def hold(self) -> IO[str]:
        """The record is `copying` for as long as any process has this file open."""
        lock = (self.folder / "copying").open("w")
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return lock

    def _is_held(self) -> bool:
        try:
            self.hold().close()
        except FileNotFoundError:
            return False
        except BlockingIOError:
            return True
        return False


def cancel_all(config: Json, uid: int) -> None:
    for record in Record.matching(config, f"{uid}.*"):
        record.cancel()
