"""Makes a zip or tar archive. Links are stored as links."""

import os
import stat
import tarfile
import time
import zipfile
from typing import IO, Any, Iterator, Optional, Tuple

from files.remote.disk import CHUNK_BYTES, Refusal, create, open_regular, require_folder, walk
from files.remote.placing import put, require_free
from files.remote.run import Run

Member = Tuple[str, str, os.stat_result, Optional["Reader"]]
"""Its path, its name in the archive, and a file's contents."""

UTF_8_FLAG = 0x800


class Reader:
    def __init__(self, run: Run, path: str, file: IO[bytes], size: int) -> None:
        self.run, self.path, self.file, self.left = run, path, file, size

    def read(self, size: int = CHUNK_BYTES) -> bytes:
        """An archive cannot take back a member that it has begun."""
        wanted = min(size, self.left)
        data = self.file.read(wanted)
        if len(data) < wanted:
            raise Refusal("changed", self.path)
        self.left -= wanted
        self.run.advance(wanted)
        return data


class ZipMember(zipfile.ZipInfo):
    def _encodeFilenameFlags(self) -> Tuple[bytes, int]:
        """A name keeps its bytes, and is called UTF-8 only if it is."""
        raw = os.fsencode(self.filename)
        is_utf_8 = raw.decode("utf-8", "ignore").encode("utf-8") == raw
        return raw, self.flag_bits | (UTF_8_FLAG if is_utf_8 else 0)


def pack(run: Run) -> None:
    name = run.request["archive"]
    destination = os.path.join(run.target, name)
    require_folder(run.target)
    require_free(run, destination)
    for source in run.sources:
        if not os.path.lexists(source):
            raise Refusal("missing", source)
    run.report["total_bytes"] = run.measure(run.sources)[0]
    with run.staging() as staging:
        whole = os.path.join(staging, "archive")
        with create(whole, 0o666) as file:
            members = _members(run, whole)
            if name.lower().endswith(".zip"):
                _write_zip(file, members)
            else:
                _write_tar(file, members, is_gzipped=name.lower().endswith("gz"))
            file.flush()
            os.fsync(file.fileno())
        put(run, whole, destination, is_whole=not run.report["problem_count"])
    run.report["finished"] = len(run.sources)


def _members(run: Run, archive: str) -> Iterator[Member]:
    made = os.stat(archive)
    mode = stat.S_IMODE(made.st_mode)
    for source in run.sources:
        for path, facts in walk(source, run.problem, run.is_own):
            run.advance(entries=1)
            name = os.path.relpath(path, run.request["folder"])
            mode &= _widest_mode(facts, made.st_gid)
            if stat.S_ISREG(facts.st_mode):
                yield from _file_member(run, path, name, facts)
            elif stat.S_ISDIR(facts.st_mode) or stat.S_ISLNK(facts.st_mode):
                yield path, name, facts, None
            else:
                run.problem(Refusal("special", path))
    if mode != stat.S_IMODE(made.st_mode):
        os.chmod(archive, mode)


def _widest_mode(member: os.stat_result, group: int) -> int:
    """For an archive of that group. Nobody may read in it what they could not read before."""
    needed = 0o5 if stat.S_ISDIR(member.st_mode) else 0o4
    is_public = member.st_mode & needed == needed
    is_for_group = member.st_mode >> 3 & needed == needed and (is_public or member.st_gid == group)
    return 0o700 | (0o070 if is_for_group else 0) | (0o007 if is_public else 0)


def _file_member(run: Run, path: str, name: str, facts: os.stat_result) -> Iterator[Member]:
    try:
        file = open_regular(path)
    except OSError as error:
        run.problem(Refusal.of(error, path))
        return
    with file:
        yield path, name, facts, Reader(run, path, file, facts.st_size)
        if os.fstat(file.fileno()).st_mtime_ns != facts.st_mtime_ns:
            run.problem(Refusal("changed", path))


def _write_zip(file: IO[bytes], members: Iterator[Member]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for path, name, facts, reader in members:
            is_folder = stat.S_ISDIR(facts.st_mode)
            when = min(max(time.localtime(facts.st_mtime)[:6], (1980, 1, 1, 0, 0, 0)), (2107, 1, 1, 0, 0, 0))
            info = ZipMember(name + "/" if is_folder else name, when)
            info.external_attr = facts.st_mode << 16
            if not reader:
                archive.writestr(info, b"" if is_folder else os.fsencode(os.readlink(path)))
                continue
            info.compress_type, info.file_size = zipfile.ZIP_DEFLATED, facts.st_size
            with archive.open(info, "w") as member:
                while reader.left:
                    member.write(reader.read())


def _write_tar(file: IO[bytes], members: Iterator[Member], is_gzipped: bool) -> None:
    options: Any = {"mode": "w:gz", "compresslevel": 6} if is_gzipped else {"mode": "w"}
    with tarfile.open(fileobj=file, format=tarfile.GNU_FORMAT, **options) as archive:
        for path, name, facts, reader in members:
            info = archive.gettarinfo(path, name)
            info.size = facts.st_size if info.isreg() else 0
            archive.addfile(info, reader if info.isreg() else None)
            del archive.members[:]  # type: ignore[attr-defined]  # Or memory would grow with each.
