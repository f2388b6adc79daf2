"""Claims an operation, and lets it go on by itself. Asking again only reads how it is doing."""

import os
import shutil
import signal
import time
from contextlib import suppress
from typing import Any, Dict, Optional

from files.remote.copying import copy, move
from files.remote.deleting import delete, empty, restore, trash
from files.remote.disk import Refusal
from files.remote.packing import pack
from files.remote.placing import measure_batch
from files.remote.records import Report, folder_of, follow, make_private, own_folder
from files.remote.run import Run
from files.remote.unpacking import unpack

KINDS = {work.__name__: work for work in (copy, move, pack, unpack, trash, delete, restore, empty)}
# Longer than the portal would ever send an operation again.
KEPT_SECONDS = 7 * 24 * 3600


def start(request: Dict[str, Any]) -> Optional[Report]:
    run = Run(request, folder_of(request))
    try:
        is_claimed = claim(run)
    except OSError as error:
        return unclaimed(run, error)
    if is_claimed and request["is_cancelling"]:
        run.end("cancelled")
    elif is_claimed:
        _detach(run)
    return follow(request)


def unclaimed(run: Run, error: OSError) -> Report:
    run.problem(Refusal("unrecorded", run.request["folder"], error.strerror or str(error)))
    return dict(run.report, state="failed", is_claimed=False)


def claim(run: Run) -> bool:
    if os.path.isdir(run.record):
        return False
    if not run.request["is_in_spare"]:
        os.makedirs(own_folder(), 0o700, exist_ok=True)
    make_private(os.path.dirname(run.record))
    try:
        os.mkdir(run.record, 0o700)
    except FileExistsError:
        return False
    try:
        open(os.path.join(run.record, "go"), "w").close()
        run.save()
    except OSError:
        shutil.rmtree(run.record, ignore_errors=True)
        raise
    return True


def _detach(run: Run) -> None:
    """In a session of its own, and with none of the connection's pipes, it outlives the connection."""
    if os.fork():
        return
    try:
        os.setsid()
        nothing = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nothing, stream)
        os.chdir("/")
        os.nice(10)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        for number in (signal.SIGTERM, signal.SIGXCPU):
            signal.signal(number, lambda _number, _frame: setattr(run, "stops_as", "interrupted"))
        run.carry_out(_work)
        _forget_old(os.path.dirname(run.record))
    finally:
        os._exit(0)


def _work(run: Run) -> None:
    KINDS[run.request["kind"]](run)
    if run.request["kind"] not in ("restore", "empty"):
        measure_batch(run)


def _forget_old(records: str) -> None:
    for entry in os.scandir(records):
        with suppress(OSError):
            if os.stat(os.path.join(entry.path, "report")).st_mtime < time.time() - KEPT_SECONDS:
                shutil.rmtree(entry.path)
