"""Runs on the cluster, with Python 3.6: walks a folder for a few seconds, and gives where to go on.

It writes nothing there, since whoever needs it may have no room left, and leaves no process behind.
"""

import base64
import heapq
import itertools
import json
import os
import re
import signal
import stat
import subprocess
import time
import zlib
from contextlib import suppress
from typing import Any, Dict, List, Optional, Set

MAX_FOLDERS, MAX_CROWDED_FOLDERS, MAX_FILES = 2000, 500, 500
MAX_NAMED = 20
MAX_LINKED = 100000
SNAPSHOTS = (".snapshot", ".snapshots", ".zfs")
Json = Dict[str, Any]


class Walk:
    def __init__(self, root: str, state: Json) -> None:
        self.root, self.state = root, state
        self.device = os.stat(root).st_dev  # Its number differs between login nodes.
        self.mounts = mount_points()

    @classmethod
    def begin(cls, root: str) -> "Walk":
        lists: Json = {name: [] for name in ("open", "folders", "crowded", "files")}
        left_out = {name: {"count": 0, "paths": []} for name in ("unreadable", "mounts")}
        walk = cls(root, {**lists, **left_out, "linked": {}, "shares_links": False, "extra_names": 0})
        walk.enter("", os.stat(root).st_blocks * 512)
        return walk

    def go_on(self, seconds: float) -> bool:
        """Gives whether it has reached the end."""
        opened, deadline = self.state["open"], time.monotonic() + seconds
        while opened:
            folder = opened[-1]
            if not folder["is_listed"]:
                self.read(folder, deadline)
            elif folder["below"]:
                name, size = folder["below"].pop()
                self.enter(os.path.join(folder["path"], name), size)
            else:
                self.leave()
            if time.monotonic() >= deadline:
                break
        return not opened

    def enter(self, path: str, size: int) -> None:
        folder = {"path": path, "bytes": size, "files": 1, "seen": 0, "is_listed": False, "below": []}
        self.state["open"].append(folder)

    def leave(self) -> None:
        """A folder outranks those in it, so the way to any that is kept is kept too."""
        opened = self.state["open"]
        folder = opened.pop()
        size, count, path = folder["bytes"], folder["files"], folder["path"]
        keep(self.state["folders"], [size, count, path], MAX_FOLDERS)
        keep(self.state["crowded"], [count, size, path], MAX_CROWDED_FOLDERS)
        if opened:
            opened[-1]["bytes"] += size
            opened[-1]["files"] += count

    def read(self, folder: Json, deadline: float) -> None:
        """A folder of millions takes several turns. Each passes over the names that have been seen, which is cheap."""
        try:
            with os.scandir(os.path.join(self.root, folder["path"])) as entries:
                for number, entry in enumerate(itertools.islice(entries, folder["seen"], None)):
                    if number > folder["seen"] // 100 and time.monotonic() >= deadline:
                        return
                    folder["seen"] += 1
                    self.count(folder, entry)
        except FileNotFoundError:
            pass
        except OSError:
            self.leave_out("unreadable", folder["path"])
        folder["is_listed"] = True

    def count(self, folder: Json, entry: "os.DirEntry[str]") -> None:
        name, path = entry.name, os.path.join(folder["path"], entry.name)
        if entry.path in self.mounts:  # Even a look at it could hang, or have it mounted.
            self.leave_out("mounts", path)
            return
        try:
            found = entry.stat(follow_symlinks=False)
        except FileNotFoundError:
            return
        if not stat.S_ISDIR(found.st_mode):
            self.count_file(folder, path, found)
        elif found.st_dev != self.device or (name in SNAPSHOTS and found.st_uid == 0):
            self.leave_out("mounts", path)
        else:
            folder["below"].append([name, found.st_blocks * 512])

    def count_file(self, folder: Json, path: str, found: os.stat_result) -> None:
        """One with several names counts at the first. Once too many are remembered, each name gets a share."""
        state, size, count, inode = self.state, found.st_blocks * 512, 1.0, str(found.st_ino)
        linked = state["linked"]
        if found.st_nlink > 1 and inode in linked:
            state["extra_names"] += 1
            linked[inode] -= 1
            if not linked[inode]:
                del linked[inode]
            return
        if found.st_nlink > 1:
            state["shares_links"] |= len(linked) >= MAX_LINKED
            if state["shares_links"]:
                size, count = size // found.st_nlink, 1 / found.st_nlink
            else:
                linked[inode] = found.st_nlink - 1
        folder["bytes"] += size
        folder["files"] += count
        keep(state["files"], [size, path], MAX_FILES)

    def leave_out(self, why: str, path: str) -> None:
        left_out = self.state[why]
        left_out["count"] += 1
        left_out["paths"] = [*left_out["paths"], path][:MAX_NAMED]

    def progress(self) -> Json:
        opened = self.state["open"]
        return {
            "used_bytes": sum(folder["bytes"] for folder in opened),
            "used_files": round(sum(folder["files"] for folder in opened)),
            "checkpoint": base64.b64encode(zlib.compress(json.dumps(self.state).encode(), 1)).decode(),
        }

    def findings(self) -> Json:
        state, is_whole = self.state, not self.state["open"]
        while state["open"]:
            self.leave()
        folders = {path: (size, round(count)) for size, count, path in state["folders"]}
        folders.update({path: (size, round(count)) for count, size, path in state["crowded"]})
        entries = [(path, True, size, count) for path, (size, count) in folders.items()]
        entries += [(path, False, size, 1) for size, path in state["files"] if os.path.dirname(path) in folders]
        found = {name: state[name] for name in ("unreadable", "mounts", "extra_names", "shares_links")}
        found.update(entries=entries, is_whole=is_whole)
        return {"used_bytes": folders[""][0], "used_files": folders[""][1], "findings": found}


def keep(heap: List[Any], entry: List[Any], most: int) -> None:
    (heapq.heappush if len(heap) < most else heapq.heappushpop)(heap, entry)


def mount_points() -> Set[str]:
    """A bind mount has the device of the disk that it is on, so only this list shows it."""
    try:
        with open("/proc/self/mounts", "rb") as lines:
            escaped = [line.split(b" ")[1] for line in lines]
    except OSError:
        return set()
    paths = (re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code.group(1), 8)]), path) for path in escaped)
    return set(map(os.fsdecode, paths))


def take_turn(folder: str, seconds: float, is_last: bool, checkpoint: str) -> Optional[Json]:
    """None if it is not a folder that may be read."""
    root = os.path.realpath(os.path.join(os.path.expanduser("~"), folder))
    if not (os.path.isdir(root) and os.access(root, os.R_OK | os.X_OK)):
        return None
    state = json.loads(zlib.decompress(base64.b64decode(checkpoint)).decode()) if checkpoint else None
    walk = Walk(root, state) if state else Walk.begin(root)
    return walk.findings() if walk.go_on(seconds) or is_last else walk.progress()


def gently(patience: int, **turn: Any) -> Optional[Json]:
    """At the lowest priority. The alarm ends a walk for which nobody waits any longer."""
    signal.alarm(patience)
    os.nice(19)
    with suppress(OSError):
        subprocess.call(["ionice", "-c", "3", "-p", str(os.getpid())], stderr=subprocess.DEVNULL)
    return take_turn(**turn)
