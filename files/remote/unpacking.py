"""Unpacks an archive that may be hostile.

It is read through once before anything is written. It is then unpacked in a new, private folder, where links are made
last, so that nothing can be written through one. Only what is whole gets a name in the target.
"""

import os
import resource
import stat
import tarfile
import zipfile
import zlib
from contextlib import contextmanager, suppress
from typing import Dict, Iterator, List, Set

from files.remote.archives import FILE, FOLDER, HARD_LINK, LINK, Member, members_of
from files.remote.disk import Refusal, ancestors, create, pour, require_folder, require_room
from files.remote.placing import put, require_free
from files.remote.run import Run

MAX_MEMORY_BYTES = 2 * 1024**3


class Unpacking:
    def __init__(self, run: Run, archive: str, staging: str) -> None:
        self.run, self.archive, self.staging = run, archive, os.path.realpath(staging)
        self._links: Dict[str, Member] = {}
        self._folders: Dict[str, Member] = {}

    def unpack(self, is_new_target: bool) -> None:
        for member in members_of(self.run, self.archive):
            self.run.advance(entries=1)
            parts = _parts(member.name, self.archive)
            if parts:
                self._write(os.path.join(self.staging, *parts), member)
            elif is_new_target and member.kind == FOLDER:
                _narrow(self.run.target, member)  # As tar does, for an archive that was made of ".".
        self._make_links()
        for path, member in self._folders.items():
            _narrow(path, member)
            _set_time(path, member)

    def _write(self, path: str, member: Member) -> None:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if member.kind == FOLDER:
            os.makedirs(path, member.mode | 0o700, exist_ok=True)
            self._folders[path] = member
        elif member.kind == LINK:
            self._links[path] = member
        elif member.kind == HARD_LINK:
            self._link_hard(path, member)
        elif member.kind == FILE:
            self._write_file(path, member)
        else:
            self.run.problem(Refusal("special", member.name))

    def _link_hard(self, path: str, member: Member) -> None:
        original = os.path.join(self.staging, *_parts(member.link, self.archive))
        if original in self._links:
            member.link = self._links[original].link
            self._links[path] = member
        elif original != path:
            _clear(path)
            os.link(original, path)

    def _write_file(self, path: str, member: Member) -> None:
        """Never more than was declared, and so than there is room for."""
        if self.run.report["done_bytes"] + member.size > self.run.report["total_bytes"]:
            raise Refusal("changed", self.archive)
        _clear(path)
        with member.open() as source, create(path, member.mode) as sink:
            if pour(source, sink, member.size, self.run.advance) < member.size or source.read(1):
                raise Refusal("damaged", self.archive)
        _set_time(path, member)

    def _make_links(self) -> None:
        """Where one leads is known only when all are there, since it may go through the others."""
        made = []
        for path, member in self._links.items():
            with self.run.trying(member.name):
                os.symlink(member.link, path)
                made.append((path, member))
        for path, member in [(path, member) for path, member in made if self.staging not in ancestors(path)]:
            os.unlink(path)
            self.run.problem(Refusal("link_outside", member.name, member.link[:400]))


def unpack(run: Run) -> None:
    [archive] = run.sources
    # Some formats let a few bytes ask for any amount of memory, which the others on the login node would feel.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    if not os.path.lexists(archive):
        raise Refusal("missing", archive)
    with _reading(archive):
        for name in sorted(_survey(run, archive)):
            require_free(run, os.path.join(run.target, name))
    with _target(run) as is_new, run.staging() as staging:
        with _reading(archive):
            Unpacking(run, archive, staging).unpack(is_new)
        for name in sorted(os.listdir(staging)):
            with run.trying(os.path.join(run.target, name)):
                put(run, os.path.join(staging, name), os.path.join(run.target, name))
    run.report["finished"] = int(bool(run.report["placed"]))


def _survey(run: Run, archive: str) -> Set[str]:
    """Gives the names at the top. It stops as soon as the members are seen not to fit."""
    disk = next(folder for folder in reversed(ancestors(run.target)) if os.path.isdir(folder))
    names, size, count, checked = set(), 0, 0, 0
    for member in members_of(run, archive):
        names.update(_parts(member.name, archive)[:1])
        if member.kind == HARD_LINK:
            _parts(member.link, archive)
        size, count = size + max(member.size, 0), count + 1
        if size + 4096 * count > checked * 1.1:
            checked = size + 4096 * count
            require_room(disk, size, count)
    if not names:
        raise Refusal("empty_archive", archive)
    require_room(disk, size, count)
    run.report["total_bytes"] = size
    return names


def _parts(name: str, archive: str) -> List[str]:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if ".." in parts or (parts and name.startswith("/")) or "\0" in name:
        raise Refusal("name_outside", archive, name.replace("\0", "")[:400])
    return parts


def _narrow(folder: str, member: Member) -> None:
    """It may have been made for what it holds, before the archive said that it is private."""
    mode = stat.S_IMODE(os.stat(folder).st_mode)
    if mode & 0o077 & ~member.mode:
        with suppress(PermissionError):  # A disk that has no modes.
            os.chmod(folder, mode & (member.mode | ~0o077))


def _set_time(path: str, member: Member) -> None:
    with suppress(OverflowError, ValueError):
        os.utime(path, (member.changed_at, member.changed_at))


def _clear(path: str) -> None:
    """Of two members with one name the later counts, as with tar."""
    with suppress(FileNotFoundError):
        os.unlink(path)


@contextmanager
def _target(run: Run) -> Iterator[bool]:
    """It is made if need be, and does not stay if nothing came of it."""
    is_new = not os.path.lexists(run.target)
    if is_new:
        os.makedirs(run.target)
    require_folder(run.target)
    try:
        yield is_new
    finally:
        if is_new:
            with suppress(OSError):
                os.rmdir(run.target)


@contextmanager
def _reading(archive: str) -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, ValueError, MemoryError):
        raise Refusal("damaged", archive) from None
    except OSError as error:
        # gzip and bz2 raise it, with no number, for what they cannot read.
        refusal = Refusal.of(error, archive) if error.errno else Refusal("damaged", archive)
        if refusal.code == "full":
            raise
        raise refusal if refusal.code in ("denied", "loop", "other") else Refusal("damaged", archive) from None
    except Exception as error:
        # Not every Python has lzma, so its error cannot be named.
        if type(error).__name__ != "LZMAError":
            raise
        raise Refusal("damaged", archive) from None
