"""Into the trash, out of it, and away for good."""

import os
import stat
from contextlib import suppress

from files.remote.copying import move_one
from files.remote.disk import Refusal, erase, unlock
from files.remote.placing import require_movable, to_trash
from files.remote.records import is_own_folder
from files.remote.run import Run


def trash(run: Run) -> None:
    def trash_one(source: str) -> None:
        to_trash(run, source)

    run.each_source(trash_one)


def delete(run: Run) -> None:
    def delete_one(source: str) -> None:
        require_movable(run, source)
        if os.path.basename(source) in run.request["not_folders"] and stat.S_ISDIR(os.lstat(source).st_mode):
            raise Refusal("now_a_folder", source)
        erase(source, lambda: run.advance(entries=1))

    run.each_source(delete_one)


def restore(run: Run) -> None:
    _enter_batch(run)
    if any(os.path.lexists(source) for source in run.sources):
        _make_again(run.target)
    run.each_source(lambda source: move_one(run, source))


def empty(run: Run) -> None:
    def empty_one(source: str) -> None:
        if os.path.lexists(source):
            unlock(source)
            erase(source, lambda: run.advance(entries=1))

    _enter_batch(run)
    run.each_source(empty_one)


def _make_again(path: str) -> None:
    """Private, since the folders that an entry lay in may have been all that kept it so."""
    if not os.path.lexists(path):
        _make_again(os.path.dirname(path))
        os.mkdir(path, 0o700)


def _enter_batch(run: Run) -> None:
    """In a folder that others can write to, the trash may have been swapped for a link."""
    batch = run.request["folder"] = _present_path(run.request["folder"])
    for folder in (os.path.dirname(batch), batch):
        if os.path.lexists(folder) and not is_own_folder(folder):
            raise Refusal("denied", folder)
    run.report["batch"] = batch


def _present_path(batch: str) -> str:
    """A folder above the trash may have been renamed. No other batch has this one's name, so any match is right."""
    if os.path.lexists(os.path.dirname(batch)):
        return batch
    parts = batch.split("/")
    for at in reversed(range(1, len(parts) - 1)):
        above = "/".join(parts[:at]) or "/"
        with suppress(OSError):
            # Elsewhere the person cannot have renamed it, and there may be thousands of homes to mount.
            for entry in list(os.scandir(above)) if os.access(above, os.W_OK) else ():
                path = os.path.join(entry.path, *parts[at + 1 :])
                if entry.is_dir(follow_symlinks=False) and os.path.isdir(path):
                    return path
    return batch
