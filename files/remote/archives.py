"""Reads zip and tar archives, as they are made on Linux, Windows and macOS, into one kind of member."""

import io
import os
import stat
import struct
import tarfile
import time
import zipfile
import zlib
from functools import partial
from typing import IO, Any, Callable, Iterator, Optional

from files.remote.disk import CHUNK_BYTES, Refusal
from files.remote.run import Run

FILE, FOLDER, LINK, HARD_LINK, SPECIAL = "file", "folder", "link", "hard link", "special"
ENCRYPTED_FLAG, UTF_8_FLAG, UNICODE_PATH_FIELD, MADE_ON_UNIX = 0x1, 0x800, 0x7075, (3, 19)
METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


class Member:
    def __init__(
        self, name: str, kind: str, mode: int, size: int, changed_at: float, link: str, opener: Callable[[], Any]
    ) -> None:
        self.name, self.kind, self.mode, self.size = name, kind, mode & 0o777, size
        self.changed_at, self.link, self.open = changed_at, link, opener


class _Stoppable(io.FileIO):
    """Passing over one member of a compressed tar may take minutes."""

    check: Callable[[], None]

    def read(self, size: Optional[int] = -1) -> bytes:
        self.check()
        return super().read(size)


def members_of(run: Run, path: str) -> Iterator[Member]:
    """It goes by what the file is, and not by its name. Tar comes first, since a tar may end with a zip."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise Refusal("not_archive", path)
    with _Stoppable(path) as file:
        file.check = run.advance
        try:
            archive = tarfile.open(fileobj=file, encoding="utf-8", errors="surrogateescape")  # noqa: SIM115
        except tarfile.ReadError:
            yield from _zip_members(run, path, file)
        else:
            yield from _tar_members(archive, path)


def _tar_members(archive: Any, path: str) -> Iterator[Member]:
    for info in iter(archive.next, None):
        kinds = {FILE: info.isreg(), FOLDER: info.isdir(), LINK: info.issym(), HARD_LINK: info.islnk()}
        kind = next((kind for kind, is_it in kinds.items() if is_it), SPECIAL)
        opener = partial(archive.extractfile, info)
        yield Member(_native(info.name), kind, info.mode, info.size, info.mtime, _native(info.linkname), opener)
        del archive.members[:]
    # tarfile takes a header that is cut or spoilt for the end. And a compressed stream has its checksum last.
    archive.fileobj.seek(archive.offset)
    if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise Refusal("damaged", path)
    while archive.fileobj.read(CHUNK_BYTES):
        pass


def _zip_members(run: Run, path: str, file: IO[bytes]) -> Iterator[Member]:
    if not zipfile.is_zipfile(file):
        file.seek(0)
        raise Refusal("damaged" if file.read(2) == b"PK" else "not_archive", path)
    archive = zipfile.ZipFile(file)
    encoding = _encoding_of(run, path, archive)
    for info in archive.infolist():
        if info.flag_bits & ENCRYPTED_FLAG:
            raise Refusal("encrypted", path)
        if info.compress_type not in METHODS:
            raise Refusal("method", path)
        name, is_unix = _zip_name(info, encoding, path), info.create_system in MADE_ON_UNIX
        # Only now, since in Japanese the second byte of a character may be that of a backslash.
        name = name if is_unix else name.replace("\\", "/")
        if name.startswith("__MACOSX/"):
            continue
        mode = info.external_attr >> 16 if is_unix else 0
        kind = FOLDER if name.endswith("/") or stat.S_ISDIR(mode) else LINK if stat.S_ISLNK(mode) else FILE
        link = os.fsdecode(archive.open(info).read(4096)) if kind == LINK else ""
        mode = mode & 0o777 or (0o777 if kind == FOLDER else 0o666)
        changed_at = time.mktime((*info.date_time, 0, 0, -1))
        yield Member(name, kind, mode, info.file_size, changed_at, link, partial(archive.open, info))


def _encoding_of(run: Run, path: str, archive: zipfile.ZipFile) -> str:
    """Of the names that do not say theirs. macOS uses UTF-8, and Windows the code page of its language."""
    if run.request["encoding"]:
        return str(run.request["encoding"])
    unsaid = (info for info in archive.infolist() if info.create_system not in MADE_ON_UNIX and not _said_name(info))
    try:
        b"/".join(info.orig_filename.encode("cp437") for info in unsaid).decode("utf-8")
    except UnicodeDecodeError:
        if not run.report["notes"]:
            run.note("encoding", path, run.request["usual_encoding"])
        return str(run.request["usual_encoding"])
    return ""


def _zip_name(info: zipfile.ZipInfo, encoding: str, path: str) -> str:
    said = _said_name(info)
    if said:
        return _native(said)
    raw = info.orig_filename.encode("cp437")  # As which zipfile has read it.
    try:
        return _native(raw.decode(encoding)) if encoding else os.fsdecode(raw)
    except UnicodeDecodeError:
        raise Refusal("wrong_encoding", path, encoding) from None


def _said_name(info: zipfile.ZipInfo) -> str:
    """In UTF-8: by a flag, or in the extra field that 7-Zip, WinZip and Info-ZIP write."""
    if info.flag_bits & UTF_8_FLAG:
        return info.orig_filename
    extra, checksum = info.extra, struct.pack("<I", zlib.crc32(info.orig_filename.encode("cp437")))
    while len(extra) >= 4:
        field, size = struct.unpack("<HH", extra[:4])
        if field == UNICODE_PATH_FIELD and extra[5:9] == checksum:
            return extra[9 : 4 + size].decode("utf-8", "surrogateescape")
        extra = extra[4 + size :]
    return ""


def _native(name: str) -> str:
    return os.fsdecode(name.encode("utf-8", "surrogateescape"))
