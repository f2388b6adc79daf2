"""The two ends of a copy between clusters. The portal passes all that `offer` says on to `take`."""

import hashlib
import os
import stat
from contextlib import suppress
from typing import IO, Callable, Dict, Iterator, List

from core.lossless import to_bytes, to_text
from files.remote.disk import Refusal, create, require_folder, require_room, walk
from files.remote.placing import measure_batch, put, require_free
from files.remote.records import folder_of
from files.remote.run import STAGING_PREFIX, TRASH_PREFIX, Cancelled, Run
from files.remote.start import claim, unclaimed
from files.transfers.remote.sending import opened, steady_pieces
from files.transfers.remote.wire import Interrupted, Message, hear, incoming, program, say, send
from files.transfers.remote.wire import Refusal as Unsteady

PULSE_ENTRIES = 1000


@program
def offer(folder: str, names: List[str], operation: str) -> Message:
    """It is first told the numbers of the names that are wanted. After each comes "is_whole"."""

    def skips(path: str) -> bool:
        # Two clusters may share a disk, and then the copy may be growing inside what is being copied.
        return os.path.basename(path).startswith((TRASH_PREFIX, STAGING_PREFIX + operation))

    say({"ready": True})
    tops = [os.path.join(_native(folder), _native(names[number])) for number in (hear() or {}).get("wanted", [])]
    say({"total": _measure(tops, skips)})
    for top in tops:
        for path, facts in walk(top, _tell_of, skips):
            try:
                _offer_entry(path, path[len(top) :], facts)
            except OSError as error:
                _tell_of(Refusal.of(error, path))
            except Unsteady:
                _tell_of(Refusal("changed", path))
        say({"is_whole": True})
    return {"outcome": "sent"}


@program
def take(request: Message, source: str) -> Message:
    """It is one of this cluster's operations, and keeps a record like any other. `source` names the other cluster."""
    request.update(target=_native(request["target"]), names=[_native(name) for name in request["names"]], folder="/")
    request["writers"] = _native(request["writers"])
    run = Run(request, folder_of(request))
    try:
        is_claimed = claim(run)
    except OSError as error:
        return {"outcome": "ended", "unclaimed": unclaimed(run, error)}
    if is_claimed:
        run.carry_out(lambda run: _Intake(run, source).take_all())
    return {"outcome": "ended"}


def _native(text: str) -> str:
    return os.fsdecode(to_bytes(text))


def _portable(path: str) -> str:
    return to_text(os.fsencode(path))


def _measure(tops: List[str], skips: Callable[[str], bool]) -> int:
    total = 0
    for number, (_path, facts) in enumerate(entry for top in tops for entry in walk(top, lambda _refusal: None, skips)):
        total += facts.st_size if stat.S_ISREG(facts.st_mode) else 0
        if number % PULSE_ENTRIES == 0:
            say({"is_working": True})
    return total


def _tell_of(refusal: Refusal) -> None:
    say({"problem": refusal.code, "path": _portable(refusal.path), "detail": refusal.detail})


def _offer_entry(path: str, inner: str, facts: os.stat_result) -> None:
    head = {"path": _portable(inner), "mode": facts.st_mode & 0o777}
    if stat.S_ISDIR(facts.st_mode):
        say({"kind": "folder", **head})
    elif stat.S_ISLNK(facts.st_mode):
        say({"kind": "link", "target": _portable(os.readlink(path)), **head})
    elif stat.S_ISREG(facts.st_mode):
        with opened(os.fsencode(path), os.O_NOFOLLOW) as (descriptor, info):
            say({"kind": "file", "changed_at": info.st_mtime_ns, **head})
            digest = hashlib.sha256()
            for piece in steady_pieces(os.fsencode(path), descriptor, info, 0, info.st_size):
                digest.update(piece)
                send(piece)
            say({"sha256": digest.hexdigest()})
    else:
        _tell_of(Refusal("special", path))


class _Intake:
    def __init__(self, run: Run, source: str) -> None:
        self.run, self.source = run, source

    def take_all(self) -> None:
        run, wanted = self.run, {}
        require_folder(run.target)
        for number, destination in enumerate(os.path.join(run.target, name) for name in run.request["names"]):
            with run.trying(destination):
                require_free(run, destination)
                wanted[number] = destination
        try:
            say({"wanted": list(wanted)})
            run.report["total_bytes"] = int(self._next()["total"])
            require_room(run.target, run.report["total_bytes"], 0)
            for destination in wanted.values():
                self._take_one(destination)
        except Interrupted:
            run.stops_as = run.stops_as or "interrupted"
            raise Cancelled from None
        measure_batch(run)

    def _next(self) -> Message:
        """With its bytes, so that any message can be passed over."""
        message: Message = {"is_working": True}
        while "is_working" in message:
            self.run.advance()
            try:
                message = hear() or {"outcome": "lost"}
            except ValueError:  # It was cut off in the middle of the line.
                raise Interrupted from None
        if "outcome" in message:
            raise Interrupted
        if "problem" in message:
            path = self.source + ":" + _native(message["path"])
            self.run.problem(Refusal(str(message["problem"]), path, str(message["detail"])))
        if "data" in message:
            message["data"] = b"".join(incoming(message["data"]))
            self.run.advance(len(message["data"]))
        return message

    def _until_whole(self) -> Iterator[Message]:
        message = self._next()
        while "is_whole" not in message:
            if "kind" in message:
                self.run.advance(entries=1)
                yield message
            message = self._next()

    def _take_one(self, destination: str) -> None:
        run, before = self.run, self.run.report["problem_count"]
        with run.staging() as staging:
            whole, is_made = os.path.join(staging, "copy"), {staging: True}
            for head in self._until_whole():
                inner = _native(head["path"])
                with run.trying(destination + inner):
                    self._take_entry(whole + inner, head, is_made, destination + inner)
            if os.path.lexists(whole):
                with run.trying(destination):
                    put(run, whole, destination, is_whole=run.report["problem_count"] == before)
        run.report["finished"] += run.report["problem_count"] == before

    def _take_entry(self, path: str, head: Message, is_made: Dict[str, bool], destination: str) -> None:
        """The other cluster is not trusted to stay inside, so an entry can only go in a folder that this copy made."""
        folder, name = os.path.split(path)
        if folder not in is_made or name in ("", ".", ".."):
            raise Refusal("other", destination, "The other cluster sent a name that leads out of the copy.")
        if head["kind"] == "folder":
            is_made.setdefault(path, False)
        if not is_made[folder]:
            return  # The folder's own problem has been noted.
        if head["kind"] == "folder":
            os.mkdir(path, head["mode"] & 0o777 | 0o700)
            is_made[path] = True
        elif head["kind"] == "link":
            os.symlink(_native(head["target"]), path)
        else:
            self._take_file(path, head, destination)

    def _take_file(self, path: str, head: Message, destination: str) -> None:
        file, is_whole = create(path, head["mode"] & 0o777), False
        try:
            with file:
                has_arrived = self._fill(file, destination)
            is_whole = has_arrived  # NFS may report a failure only as the file is closed.
        finally:
            if not is_whole:
                os.unlink(path)
        with suppress(OSError):
            os.utime(path, ns=(head["changed_at"], head["changed_at"]))

    def _fill(self, file: IO[bytes], destination: str) -> bool:
        """False if the other end had a problem with the file, which it has named."""
        digest, message = hashlib.sha256(), self._next()
        while "data" in message:
            file.write(message["data"])
            digest.update(message["data"])
            message = self._next()
        if "problem" not in message and message["sha256"] != digest.hexdigest():
            raise Refusal("other", destination, "What arrived is not what was sent.")
        return "problem" not in message
