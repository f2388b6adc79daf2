"""Reads zip and tar archives, as they are made on Linux, Windows and macOS, into one kind of member."""

import io
import os
import shutil
import stat
import struct
import subprocess
import tarfile
import time
import zipfile
import zlib
from functools import partial
from typing import IO, Any, Callable, Dict, Iterator, Optional

from files.remote.disk import CHUNK_BYTES, Refusal
from files.remote.run import Run

FILE, FOLDER, LINK, HARD_LINK, SPECIAL = "file", "folder", "link", "hard link", "special"
ENCRYPTED_FLAG, UTF_8_FLAG, MADE_ON_UNIX, DEFLATE_64 = 0x1, 0x800, (3, 19), 9
UNICODE_PATH_FIELD, TIME_FIELD, OLD_TIME_FIELD = 0x7075, 0x5455, 0x5855
GNU_MAGIC, GNU_FOLDER, GNU_LABEL = b"ustar  \0", b"D", b"V"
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


class _TarInfo(tarfile.TarInfo):
    @classmethod
    def frombuf(cls, buf: Any, encoding: str, errors: str) -> Any:
        """An incremental GNU archive has times where others have the start of the name, as which tarfile reads them."""
        info = super().frombuf(buf, encoding, errors)
        if buf[257:265] == GNU_MAGIC and buf[345]:
            info.name = buf[:100].partition(b"\0")[0].decode(encoding, errors)
        return info


class _Deflate64(io.RawIOBase):
    """Windows Explorer compresses large files so, and Python cannot read that. funzip comes with unzip."""

    def __init__(self, path: str, info: zipfile.ZipInfo) -> None:
        self.path, self.info, self.checksum = path, info, 0
        with open(path, "rb", buffering=0) as file:
            file.seek(info.header_offset)
            self.funzip = subprocess.Popen(["funzip"], stdin=file, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def read(self, size: int = -1) -> bytes:
        assert self.funzip.stdout
        data: bytes = self.funzip.stdout.read(size)
        self.checksum = zlib.crc32(data, self.checksum)
        if not data and self.checksum != self.info.CRC:  # Its own verdict is wrong past 4 GiB.
            raise Refusal("damaged", self.path)
        return data

    def __exit__(self, *_error: object) -> None:
        with self.funzip:
            self.funzip.kill()


def members_of(run: Run, path: str) -> Iterator[Member]:
    """It goes by what the file is, and not by its name. Tar comes first, since a tar may end with a zip."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise Refusal("not_archive", path)
    with _Stoppable(path) as file:
        file.check = run.advance
        try:
            archive = tarfile.open(fileobj=file, tarinfo=_TarInfo, encoding="utf-8")  # noqa: SIM115
        except tarfile.ReadError:
            yield from _zip_members(run, path, file)
        else:
            yield from _tar_members(archive, path)


def _tar_members(archive: Any, path: str) -> Iterator[Member]:
    for info in iter(archive.next, None):
        if info.type == GNU_LABEL:
            continue
        if "GNU.sparse.realsize" in info.pax_headers and "size" in info.pax_headers:
            # Both are given past 8 GiB. tarfile then confuses them, and would add zeros to the file.
            stored = sum(length for _start, length in info.sparse)
            info.size = int(info.pax_headers["GNU.sparse.realsize"])
            archive.offset = info.offset_data + stored + -stored % tarfile.BLOCKSIZE
        is_folder = info.isdir() or info.type == GNU_FOLDER
        kinds = {FILE: info.isreg(), FOLDER: is_folder, LINK: info.issym(), HARD_LINK: info.islnk()}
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
        opener = _opener(archive, info, path)
        name, is_unix = _zip_name(info, encoding, path), info.create_system in MADE_ON_UNIX
        # Only now, since in Japanese the second byte of a character may be that of a backslash.
        name = name if is_unix else name.replace("\\", "/")
        if name.startswith("__MACOSX/"):
            continue
        mode = info.external_attr >> 16 if is_unix else 0
        kind = FOLDER if name.endswith("/") or stat.S_ISDIR(mode) else LINK if stat.S_ISLNK(mode) else FILE
        link = _link_text(opener) if kind == LINK else ""
        mode = mode & 0o777 or (0o777 if kind == FOLDER else 0o666)
        yield Member(name, kind, mode, info.file_size, _zip_time(info), link, opener)


def _opener(archive: zipfile.ZipFile, info: zipfile.ZipInfo, path: str) -> Callable[[], Any]:
    if info.compress_type in METHODS:
        return partial(archive.open, info)
    if info.compress_type == DEFLATE_64 and shutil.which("funzip"):
        return partial(_Deflate64, path, info)
    raise Refusal("method", path)


def _link_text(opener: Callable[[], Any]) -> str:
    with opener() as member:
        return os.fsdecode(member.read(4096))


def _zip_time(info: zipfile.ZipInfo) -> float:
    """Linux and macOS add the true time. The one that every zip has is by the clock of whoever made it."""
    fields = _extra_fields(info)
    new, old = fields.get(TIME_FIELD, b"\0"), fields.get(OLD_TIME_FIELD, b"")
    said = new[1:5] if new and new[0] & 1 else old[4:8]
    return int.from_bytes(said, "little") if len(said) == 4 else time.mktime((*info.date_time, 0, 0, -1))


def _extra_fields(info: zipfile.ZipInfo) -> Dict[int, bytes]:
    fields, at = {}, 0
    while at + 4 <= len(info.extra):
        field, size = struct.unpack_from("<HH", info.extra, at)
        fields[field], at = info.extra[at + 4 : at + 4 + size], at + 4 + size
    return fields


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
    field = _extra_fields(info).get(UNICODE_PATH_FIELD, b"")
    is_current = field[1:5] == struct.pack("<I", zlib.crc32(info.orig_filename.encode("cp437")))
    return field[5:].decode("utf-8", "surrogateescape") if is_current else ""


def _native(name: str) -> str:
    return os.fsdecode(name.encode("utf-8", "surrogateescape"))
