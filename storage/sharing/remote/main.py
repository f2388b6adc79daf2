"""Answers one request. A change goes on in a process of its own, so no deadline or lost connection cuts it off."""

import fcntl
import json
import os
import select
from contextlib import suppress
from typing import Callable

from . import changes, journal, reach
from .checks import Refusal
from .journal import Journal, Json

CHANGES = {"give": changes.give, "check": changes.check, "take": changes.take}
BUSY = {"status": "busy"}


def main(request: Json) -> Json:
    return _outcome(lambda: reach.reach(request) if request["action"] == "reach" else _follow(request))


def _outcome(work: Callable[[], Json]) -> Json:
    try:
        return {"status": "ok", **work()}
    except Refusal as refusal:
        return {"status": "refused", **refusal.answer}
    except (OSError, ValueError, KeyError) as error:
        return {"status": "failed", "message": getattr(error, "strerror", None) or str(error)}


def _follow(request: Json) -> Json:
    """Starts the change unless one is under way, and gives its outcome once there is one."""
    umask = os.umask(0o077)
    if request["umask"] is None:  # This login's is scp's too, and costs no further command.
        request["umask"] = umask
    os.makedirs(journal.folder(), exist_ok=True)
    name = request["id"] + ".json"
    with open(os.path.join(journal.folder(), "lock"), "a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return BUSY
        kept = journal.load(name)
        outcome: Json = kept["outcome"] if kept.get("ticket") == request["ticket"] else _start(request, name)
        if outcome is not BUSY:
            journal.discard(name)
            fcntl.flock(lock, fcntl.LOCK_UN)  # The child shares it, and may not have ended yet.
        return outcome


def _start(request: Json, name: str) -> Json:
    """The child keeps the lock. Its outcome also comes through a pipe, since the owner's quota may be full."""
    reading, writing = os.pipe()
    if os.fork() == 0:
        try:
            os.close(reading)
            _detach()
            outcome = _outcome(lambda: _change(request))
            with suppress(OSError):
                journal.store(name, {"ticket": request["ticket"], "outcome": outcome})
            with open(writing, "wb") as pipe:
                pipe.write(journal.encoded(outcome))
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        if not select.select([pipe], [], [], request["patience"])[0]:
            return BUSY
        found: Json = json.loads(os.fsdecode(pipe.read()))
        return found


def _detach() -> None:
    os.setsid()
    os.nice(10)
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nothing, stream)


def _change(request: Json) -> Json:
    own = Journal()
    changes.recall(own, request)
    return CHANGES[request["action"]](own, request)
