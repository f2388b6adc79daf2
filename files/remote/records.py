"""An operation's folder, in the home that all login nodes share.

Making the folder claims the operation, so it starts at most once. In it, `report` says how it is doing, and it goes on
for as long as `go` exists. Removing a file works on a full disk too.
"""

import json
import os
import stat
import time
from contextlib import suppress
from typing import Any, Dict, List, Optional

Report = Dict[str, Any]


def own_folder() -> str:
    return os.path.join(os.environ["HOME"], ".cluster-portal")


def home_trash() -> str:
    return os.path.join(own_folder(), "trash")


def folder_of(request: Dict[str, Any]) -> str:
    """The spare place is for when the home is full, which is just when people need to move and delete."""
    spare = "/tmp/cluster-portal-operations-%d" % os.getuid()
    return os.path.join(spare if request["is_in_spare"] else os.path.join(own_folder(), "operations"), request["id"])


def is_own_folder(path: str) -> bool:
    facts = os.lstat(path)
    return stat.S_ISDIR(facts.st_mode) and facts.st_uid == os.getuid()


def make_private(path: str) -> None:
    """With no permission for the group, an inherited ACL gives none either."""
    with suppress(FileExistsError):
        os.mkdir(path, 0o700)
    if is_own_folder(path) and os.lstat(path).st_mode & 0o077:
        os.chmod(path, 0o700)
    if not is_own_folder(path) or os.lstat(path).st_mode & 0o077:
        raise PermissionError(path + " cannot be made private")


def write_report(folder: str, report: Report, size: int) -> None:
    """In place, over room that was taken at the start, so that it can still say that the disk is full."""
    with os.fdopen(os.open(os.path.join(folder, "report"), os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        file.write(os.fsencode(json.dumps(report, ensure_ascii=False)).ljust(size))
        file.truncate()


def read_report(folder: str) -> Optional[Report]:
    """None if there is none, or if it is just being written."""
    try:
        if not is_own_folder(os.path.dirname(folder)):
            return None
        with open(os.path.join(folder, "report"), "rb") as file:
            report: Report = json.loads(os.fsdecode(file.read()))
    except (OSError, ValueError):
        return None
    return report


def follow(request: Dict[str, Any]) -> Optional[Report]:
    """Waits a moment for the end, since most operations are over at once."""
    folder, deadline = folder_of(request), time.monotonic() + request["wait"]
    if request["is_cancelling"]:
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(folder, "go"))
    report = read_report(folder)
    while (not report or report["state"] == "running") and time.monotonic() < deadline:
        time.sleep(0.02)
        report = read_report(folder)
    if report and report["state"] == "running" and _has_died(report):
        report = read_report(folder) or report  # It may have ended well just now.
        if report["state"] == "running":
            report["state"] = "interrupted"
    if report and report["batch"]:
        report["trashed"] = _entries_of(report["batch"])
    return report


def node() -> str:
    """Names repeat, as in containers, so the node is known by its present boot and its table of processes."""
    with open("/proc/sys/kernel/random/boot_id") as file:
        return file.read().strip() + os.readlink("/proc/self/ns/pid")


def _has_died(report: Report) -> bool:
    """Only its own node can tell. From the others, the portal sees that `beat` has stopped counting."""
    if not report["pid"] or report["node"] != node():
        return False
    try:
        with open("/proc/%d/stat" % report["pid"], "rb") as file:
            return file.read().rpartition(b")")[2].split()[0] == b"Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def _entries_of(batch: str) -> Optional[List[List[Any]]]:
    """What is really in one folder of the trash. None if the trash itself is not to be seen."""
    try:
        return [[entry.name, entry.is_dir(follow_symlinks=False)] for entry in os.scandir(batch)]
    except FileNotFoundError:
        return [] if os.path.isdir(os.path.dirname(batch)) else None
    except OSError:
        return None
