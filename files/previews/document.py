"""The start of a file."""

import hashlib
import re
from dataclasses import dataclass

from clusters.ssh.sftp import Entry, Files
from files.line_ends import BOM
from files.paths import RemotePath
from files.reading import require_regular

MAX_EDITED_BYTES = 1024 * 1024
PREVIEW_BYTES = 64 * 1024
SVG = "image/svg+xml"
# In an img element none of these runs or fetches anything. Only SVG could do so anywhere else.
PICTURES = {kind: f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp")} | {"jpg": "image/jpeg", "svg": SVG}
MAX_PICTURE_BYTES = 32 * 1024 * 1024
# A run of NULs counts once: a crash, or a second writer, leaves one in a log.
STRAY = re.compile(rb"\0+|[\x01-\x06\x0e-\x1a\x1c-\x1f]")


@dataclass(frozen=True)
class Document:
    entry: Entry
    start: bytes

    @property
    def is_binary(self) -> bool:
        """Compressed data has a control character in every ten bytes, and most other formats more."""
        return b"\0" in self.start and len(STRAY.findall(self.start)) > 2 + len(self.start.replace(b"\0", b"")) / 20

    @property
    def text(self) -> str:
        return re.sub("\0+", "\ufffd", self.start.decode(errors="replace")).removeprefix(BOM)

    @property
    def is_whole(self) -> bool:
        return self.entry.size <= MAX_EDITED_BYTES

    @property
    def can_edit(self) -> bool:
        """Only if a browser can give back every character."""
        return self.is_whole and self.text.encode() == self.start.removeprefix(BOM.encode())

    @property
    def is_windows_script(self) -> bool:
        """Linux cannot run it: it takes the mark or the CR for a part of the first line."""
        return self.text.startswith("#!") and (self.start.startswith(BOM.encode()) or b"\r\n" in self.start)

    @property
    def version(self) -> str:
        return _version(self.start)

    def start_as_of(self, version: str) -> bytes | None:
        """What the file held at that version, if it has at most grown since."""
        size = version.partition("-")[0][:9]
        start = self.start[: int(size)] if size.isdecimal() else b""
        return start if _version(start) == version else None


def read_document(files: Files, place: RemotePath, entry: Entry, size_if_long: int = PREVIEW_BYTES) -> Document:
    require_regular(place, entry)
    size = entry.size if entry.size <= MAX_EDITED_BYTES else size_if_long
    return Document(entry, b"".join(files.read(place.path, size)))


def _version(data: bytes) -> str:
    return f"{len(data)}-{hashlib.sha256(data).hexdigest()}"
