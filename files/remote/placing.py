"""Gives an entry its name in a folder, or its place in a trash. Nothing is ever written over."""

import errno
import itertools
import os
import re
from contextlib import suppress
from typing import Iterator

from files.remote.disk import Refusal, ancestors, holds, rename_new
from files.remote.records import home_trash, make_private, own_folder
from files.remote.run import TRASH_PREFIX, Run


def require_free(run: Run, destination: str) -> None:
    """Before any work is done in vain. `put` looks again."""
    if run.request["if_exists"] == "skip" and os.path.lexists(destination):
        raise Refusal("exists", destination)


def require_movable(run: Run, entry: str) -> None:
    if holds(entry, os.environ["HOME"]):
        raise Refusal("home", entry)
    if holds(entry, run.record):
        raise Refusal("in_use", entry)


def put(run: Run, entry: str, destination: str) -> None:
    """Within one disk."""
    _put(run, entry, destination)
    run.report["placed"] += 1


def _put(run: Run, entry: str, destination: str) -> None:
    with suppress(FileExistsError):
        return rename_new(entry, destination)
    if run.request["if_exists"] == "keep_both":
        return _put_beside(run, entry, destination)
    if run.request["if_exists"] != "replace":
        raise Refusal("exists", destination)
    if holds(destination, run.request["folder"]) or _is_source(run, destination):
        raise Refusal("replaces_itself", destination)
    old = to_trash(run, destination)
    try:
        rename_new(entry, destination)
    except OSError:
        with suppress(OSError):
            rename_new(old, destination)
        raise
    return run.note("replaced", destination)


def to_trash(run: Run, entry: str) -> str:
    """An operation has one folder in one trash, its batch, and the entry keeps its name there."""
    require_movable(run, entry)
    for batch in [run.report["batch"]] if run.report["batch"] else _new_batches(run, entry):
        kept = os.path.join(batch, os.path.basename(entry))
        try:
            os.rename(entry, kept)
            return kept
        except OSError as error:
            # Also within one disk, between folders that have quotas of their own.
            if error.errno != errno.EXDEV:
                raise
    raise Refusal("no_trash", entry)


def measure_batch(run: Run) -> None:
    """Last, since it may take long, and everything can be restored meanwhile."""
    batch = run.report["batch"]
    with suppress(FileNotFoundError):
        for name in os.listdir(batch) if batch else ():
            run.report["sizes"].append([name, run.measure([os.path.join(batch, name)])[1]])


def _new_batches(run: Run, entry: str) -> Iterator[str]:
    for trash in _trashes_for(entry):
        batch = os.path.join(trash, run.request["id"])
        try:
            make_private(trash)
            make_private(batch)
        except OSError:
            continue
        run.report["batch"] = batch
        run.save()  # So that the portal finds what is moved there, even if this process is killed.
        yield batch
        os.rmdir(batch)
        run.report["batch"] = ""


def _trashes_for(entry: str) -> Iterator[str]:
    """In the home if that is on the same disk. Or else as high up as may be, and in a folder of one's own first."""
    disk = os.stat(os.path.dirname(entry)).st_dev
    if os.path.isdir(own_folder()) and os.stat(own_folder()).st_dev == disk:
        yield home_trash()
    above = [folder for folder in ancestors(os.path.dirname(entry)) if os.stat(folder).st_dev == disk]
    for folder in sorted(above, key=lambda folder: os.stat(folder).st_uid != os.getuid()):
        yield os.path.join(folder, TRASH_PREFIX + str(os.getuid()))


def _is_source(run: Run, destination: str) -> bool:
    name = os.path.basename(destination)
    return name in run.request["names"] and os.path.samefile(os.path.dirname(destination), run.request["folder"])


def _put_beside(run: Run, entry: str, destination: str) -> None:
    folder, name = os.path.split(destination)
    suffix = None if os.path.isdir(entry) else re.search(r"(?<=.)(\.tar)?\.\w+$", name)
    stem, ending = (name[: suffix.start()], suffix.group()) if suffix else (name, "")
    for number in itertools.count(2):
        beside = os.path.join(folder, "%s-%d%s" % (stem, number, ending))
        with suppress(FileExistsError):
            rename_new(entry, beside)
            return run.note("renamed", destination, os.path.basename(beside))
    return None
