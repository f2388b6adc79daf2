"""Gives an entry its name in a folder, or its place in a trash. Nothing is ever written over."""

import errno
import itertools
import os
import re
import stat
from contextlib import suppress
from typing import Iterator

from files.remote.disk import Refusal, ancestors, holds, rename_new
from files.remote.records import home_trash, make_private, own_folder
from files.remote.run import TRASH_PREFIX, Run
from files.remote.writers import require_no_writer


def require_free(run: Run, destination: str) -> None:
    """Before any work is done in vain. `put` looks again."""
    if run.request["if_exists"] != "keep_both" and os.path.lexists(destination):
        _require_replaceable(run, destination)


def require_movable(run: Run, entry: str) -> None:
    if holds(entry, os.environ["HOME"]):
        raise Refusal("home", entry)
    if holds(entry, run.record):
        raise Refusal("in_use", entry)


def put(run: Run, entry: str, destination: str, is_whole: bool = True) -> None:
    """Within one disk. A copy that lacks something may have a new name, but it replaces nothing."""
    _put(run, entry, destination, is_whole)
    run.report["placed"] += 1


def _put(run: Run, entry: str, destination: str, is_whole: bool) -> None:
    with suppress(FileExistsError):
        return rename_new(entry, destination)
    if run.request["if_exists"] == "keep_both":
        return _put_beside(run, entry, destination)
    _require_replaceable(run, destination)
    if not is_whole:
        raise Refusal("not_replaced", destination)
    old = to_trash(run, destination)
    try:
        rename_new(entry, destination)
    except OSError:
        with suppress(OSError):
            rename_new(old, destination)
        raise
    return run.note("replaced", destination)


def _require_replaceable(run: Run, destination: str) -> None:
    if run.request["if_exists"] != "replace":
        raise Refusal("exists", destination)
    if holds(destination, run.request["folder"]) or _is_source(run, destination):
        raise Refusal("replaces_itself", destination)
    require_no_writer(run, destination)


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
    """In the home if that is on the same disk. Or else as high up as may be, and in a folder of one's own first.

    A folder that everyone can write to may be purged, and anyone could take the trash's name there. So it has a trash
    only as a last resort, for an entry that lay in it anyway.
    """
    line = {folder: os.stat(folder) for folder in ancestors(os.path.dirname(entry))}
    nearest = max(line, key=len)
    disk = line[nearest].st_dev
    if os.path.isdir(own_folder()) and os.stat(own_folder()).st_dev == disk:
        yield home_trash()
    fit = [folder for folder, facts in line.items() if facts.st_dev == disk and not facts.st_mode & stat.S_IWOTH]
    fit.sort(key=lambda folder: (line[folder].st_uid != os.getuid(), len(folder)))
    for folder in fit if nearest in fit else [*fit, nearest]:
        yield os.path.join(folder, TRASH_PREFIX + str(os.getuid()))


def _is_source(run: Run, destination: str) -> bool:
    """Or whether the source is only a link to it."""
    (target, name), folder = os.path.split(destination), run.request["folder"]
    if name not in run.request["names"]:
        return False
    return os.path.samefile(target, folder) or holds(destination, os.path.join(folder, name))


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
