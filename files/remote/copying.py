"""Copies and moves. Between disks, a move is a copy, and then the removal of exactly what was copied."""

import errno
import os
import stat
from contextlib import suppress
from typing import Dict, List, Set, Tuple

from files.remote.disk import (
    Refusal,
    create,
    fresh_facts,
    holds,
    open_regular,
    pour,
    require_folder,
    require_room,
    walk,
)
from files.remote.placing import put, require_free, require_movable
from files.remote.run import Run
from files.remote.writers import require_no_writer


class Copy:
    """Of one entry, with all that it holds. One that `is_exact` keeps groups, modes and ACLs, as mv does."""

    def __init__(self, run: Run, source: str, is_exact: bool) -> None:
        self.run, self.source, self.is_exact = run, source, is_exact
        self.copied: Set[int] = set()
        self._linked: Dict[int, str] = {}
        self._folders: List[Tuple[str, str, os.stat_result]] = []

    def make(self, top: str) -> None:
        for path, facts in walk(
            self.source, self.run.problem, lambda path: not self.is_exact and self.run.is_own(path)
        ):
            self.run.advance(entries=1)
            with self.run.trying(path):
                self._copy_entry(path, top + path[len(self.source) :], facts)
                self.copied.add(_version(facts))
        for path, copy, facts in reversed(self._folders):
            self._copy_attributes(path, copy, facts)
        if self._folders:
            os.chmod(top, os.stat(top).st_mode | stat.S_IWUSR)  # Or it could not be renamed into place.

    def remove_source(self) -> None:
        """Whatever has appeared or changed since it was copied stays. This is not stopped half way."""
        self.run.report["removing"], folders = self.source, []
        self.run.try_saving()  # If this process is killed, the person must know which of the two is whole.
        for path, facts in walk(self.source, self.run.problem):
            with self.run.trying(path):
                if stat.S_ISDIR(facts.st_mode):
                    folders.append(path)
                elif _version(facts) in self.copied and _version(fresh_facts(path)) in self.copied:
                    os.unlink(path)
        for folder in reversed(folders):
            with suppress(OSError):
                os.rmdir(folder)
        self.run.report["removing"] = ""
        if os.path.lexists(self.source):
            raise Refusal("left_behind", self.source)

    def _copy_entry(self, path: str, copy: str, facts: os.stat_result) -> None:
        mode, version = facts.st_mode & 0o777, _version(facts)
        if stat.S_ISDIR(facts.st_mode):
            os.mkdir(copy, mode | 0o700)
            return self._folders.append((path, copy, facts))
        if stat.S_ISLNK(facts.st_mode):
            return os.symlink(os.readlink(path), copy)
        if stat.S_ISFIFO(facts.st_mode):
            return os.mkfifo(copy, mode)
        if not stat.S_ISREG(facts.st_mode):
            raise Refusal("special", path)
        if version in self._linked:
            with suppress(OSError):  # Not every disk has hard links.
                os.link(self._linked[version], copy)
                return self.run.advance(facts.st_size)
        self._copy_file(path, copy, facts)
        if facts.st_nlink > 1:
            self._linked[version] = copy
        return self._copy_attributes(path, copy, facts)

    def _copy_file(self, path: str, copy: str, facts: os.stat_result) -> None:
        with open_regular(path) as source:
            try:
                with create(copy, facts.st_mode & 0o777) as sink:
                    pour(source, sink, facts.st_size, self.run.advance)
                    if self.is_exact:
                        os.fsync(sink.fileno())
            except OSError:
                with suppress(OSError):
                    os.unlink(copy)
                raise
            if _version(os.fstat(source.fileno())) != _version(facts):
                raise Refusal("changed", path)

    def _copy_attributes(self, path: str, copy: str, facts: os.stat_result) -> None:
        os.utime(copy, ns=(facts.st_atime_ns, facts.st_mtime_ns))
        if not self.is_exact:
            return
        mode = stat.S_IMODE(facts.st_mode) & ~(0 if facts.st_uid == os.getuid() else stat.S_ISUID)
        with suppress(OSError):
            os.chown(copy, -1, facts.st_gid)
        if not (_copy_extended(path, copy) and os.stat(copy).st_gid == facts.st_gid):
            # The group's permissions would now be given to other people. They get no more than everyone has.
            mode = mode & ~(0o070 | stat.S_ISGID) | mode & mode << 3 & 0o070
        with suppress(PermissionError):  # A disk that has no modes.
            os.chmod(copy, mode)


def copy(run: Run) -> None:
    require_folder(run.target)
    _plan(run, run.sources)

    def copy_one(source: str) -> None:
        destination, before = _destination(run, source), run.report["problem_count"]
        with run.staging() as staging:
            whole = os.path.join(staging, "copy")
            Copy(run, source, is_exact=False).make(whole)
            if os.path.lexists(whole):
                put(run, whole, destination, is_whole=run.report["problem_count"] == before)

    run.each_source(copy_one)


def move(run: Run) -> None:
    require_folder(run.target)
    if os.path.samefile(run.target, run.request["folder"]):
        raise Refusal("same_folder", run.target)
    if os.stat(run.target).st_dev != os.stat(run.request["folder"]).st_dev:
        _plan(run, run.sources)
    run.each_source(lambda source: move_one(run, source))


def move_one(run: Run, source: str) -> None:
    require_movable(run, source)
    destination = _destination(run, source)
    for folder in (run.target, os.path.dirname(source)):
        if not os.access(folder, os.W_OK):
            raise Refusal("denied", folder)
    try:
        return put(run, source, destination)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
    require_no_writer(run, source)
    before, exact = run.report["problem_count"], Copy(run, source, is_exact=True)
    with run.staging() as staging:
        whole = os.path.join(staging, "copy")
        exact.make(whole)
        if run.report["problem_count"] > before:
            raise Refusal("not_moved", source)
        put(run, whole, destination)
    return exact.remove_source()


def _plan(run: Run, sources: List[str]) -> None:
    length, room, count = run.measure(sources)
    require_room(run.target, room, count)
    run.report["total_bytes"] = length


def _destination(run: Run, source: str) -> str:
    if holds(source, run.target):
        raise Refusal("into_itself", source)
    destination = os.path.join(run.target, os.path.basename(source))
    require_free(run, destination)
    return destination


def _version(facts: os.stat_result) -> int:
    """One number, since there may be millions to remember."""
    return hash((facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtime_ns))


def _copy_extended(path: str, copy: str) -> bool:
    """Says whether the copy has the same ACL, and none that it only inherited."""
    acls, is_alike = ("system.posix_acl_access", "system.posix_acl_default"), True
    for name in acls:
        with suppress(OSError):
            os.removexattr(copy, name)
    try:
        names = os.listxattr(path)
    except OSError:
        names = []
    for name in (name for name in names if name.startswith("user.") or name in acls):
        try:
            os.setxattr(copy, name, os.getxattr(path, name))
        except OSError:
            is_alike = is_alike and name != acls[0]
    return is_alike
