"""An operation that is under way: its progress, its problems, and whether it should stop."""

import os
import stat
import threading
import time
from contextlib import contextmanager, suppress
from typing import Any, Callable, Dict, Iterable, Iterator, List, Tuple

from files.remote.disk import Refusal, erase, unlock, walk
from files.remote.records import Report, home_trash, node, write_report

BEAT_SECONDS = 0.5
MAX_REMARKS = 10
MAX_PATH = 4096  # A name in an archive can have any length.
MAY_BE_WRITTEN_TO = "may_be_written_to"
STAGING_PREFIX = ".partial-"
TRASH_PREFIX = ".cluster-portal-trash-"


class Cancelled(BaseException):
    pass


class Run:
    def __init__(self, request: Dict[str, Any], record: str) -> None:
        self.request, self.record = request, record
        self.target: str = request["target"]
        self.stops_as = ""
        self.report: Report = {"state": "running", "node": node(), "pid": 0, "beat": 0, "staging": "", "batch": ""}
        self.report.update(done_bytes=0, total_bytes=None, done_entries=0, finished=0, placed=0, sizes=[])
        self.report.update(problems=[], problem_count=0, notes=[], removing="", doubted=[])
        self._saving = threading.Lock()

    @property
    def sources(self) -> List[str]:
        return [os.path.join(self.request["folder"], name) for name in self.request["names"]]

    def carry_out(self, work: Callable[["Run"], None]) -> None:
        self.report["pid"] = os.getpid()
        threading.Thread(target=self._beat, daemon=True).start()
        try:
            work(self)
        except Cancelled:
            return self.end(self.stops_as)
        except Refusal as refusal:
            self.problem(refusal)
        except OSError as error:
            self.problem(Refusal.of(error, self.target or self.request["folder"]))
        except Exception as error:
            self.problem(Refusal("other", self.request["folder"], repr(error)[:400]))
        return self.end("failed" if self.report["problem_count"] else "done")

    def end(self, state: str) -> None:
        if self.report["batch"]:
            with suppress(OSError):
                os.rmdir(self.report["batch"])
        self.report["state"] = state
        self.save()

    def save(self) -> None:
        with self._saving:
            self.report["beat"] += 1
            write_report(self.record, self.report, 12 * 1024 + 300 * len(self.request["names"]))

    def try_saving(self) -> None:
        with suppress(OSError):
            self.save()

    def advance(self, size: int = 0, entries: int = 0) -> None:
        """Also the only place where the work can be stopped."""
        self.report["done_bytes"] += size
        self.report["done_entries"] += entries
        if self.stops_as:
            raise Cancelled

    def problem(self, refusal: Refusal) -> None:
        self.report["problem_count"] += 1
        if len(self.report["problems"]) < MAX_REMARKS:
            self.report["problems"].append([refusal.code, refusal.path[:MAX_PATH], refusal.detail])

    def note(self, code: str, path: str, detail: str = "") -> None:
        if len(self.report["notes"]) < MAX_REMARKS:
            self.report["notes"].append([code, path, detail])

    @contextmanager
    def trying(self, path: str) -> Iterator[None]:
        """A problem with one entry leaves the others to be done, unless the disk is full."""
        try:
            yield
        except Refusal as refusal:
            self.problem(refusal)
            if refusal.code == MAY_BE_WRITTEN_TO:
                self.report["doubted"].append(os.path.basename(path))
        except OSError as error:
            if Refusal.of(error, path).code == "full":
                raise
            self.problem(Refusal.of(error, path))

    def each_source(self, work: Callable[[str], None]) -> None:
        for source in self.sources:
            self.advance()
            before = self.report["problem_count"]
            with self.trying(source):
                work(source)
            self.report["finished"] += self.report["problem_count"] == before

    def measure(self, tops: Iterable[str]) -> Tuple[int, int, int]:
        """The length of the files, the room that they take, and the number of entries."""
        length = room = count = 0
        linked = set()
        for top in tops:
            for _path, facts in walk(top, lambda _refusal: None):
                self.advance()
                is_file = stat.S_ISREG(facts.st_mode)
                length += facts.st_size if is_file else 0
                if is_file and facts.st_nlink > 1:
                    if facts.st_ino in linked:
                        continue
                    linked.add(facts.st_ino)
                room, count = room + min(facts.st_size, facts.st_blocks * 512), count + 1
        return length, room, count

    @contextmanager
    def staging(self) -> Iterator[str]:
        """A hidden, private folder in the target. Work gets its real name only when it is whole.

        It only ever holds copies. What is made in it takes the target's group and default ACL.
        """
        path = os.path.join(self.target, STAGING_PREFIX + self.request["id"])
        try:
            os.mkdir(path, 0o700)
        except OSError as error:
            raise Refusal.of(error, self.target) from None
        self.report["staging"] = path
        try:
            self.try_saving()
            yield path
        finally:
            try:
                os.rmdir(path)
            except OSError:
                unlock(path)
                erase(path)
            self.report["staging"] = ""

    def is_own(self, path: str) -> bool:
        """Neither a trash nor this operation's own work belongs in a copy or an archive."""
        name = os.path.basename(path)
        return name.startswith(TRASH_PREFIX) or path == home_trash() or name == os.path.basename(self.report["staging"])

    def _beat(self) -> None:
        while self.report["state"] == "running":
            self.try_saving()
            try:
                open(os.path.join(self.record, "go")).close()  # Unlike stat, opening makes NFS ask its server.
            except FileNotFoundError:
                self.stops_as = "cancelled"
            except OSError:
                pass
            time.sleep(BEAT_SECONDS)
