"""Files over SFTP, a bounded piece at a time.

paramiko's own file objects pass over errors in pipelined writes and in close, which is where a full disk shows, and its
listings fail on one name that is not UTF-8. So requests are sent here, through the hooks that its client has for them.
"""

import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum
from typing import Any

import paramiko
from paramiko import sftp

from clusters.shell import ReplyLost
from clusters.ssh.connection import NETWORK_ERRORS
from clusters.ssh.deadline import Deadline
from clusters.ssh.shell import SshShell
from core.lossless import to_bytes, to_text

PACKET_BYTES = 32 * 1024
WINDOW_BYTES = 32 * PACKET_BYTES

Reply = tuple[int, paramiko.Message]


class Cause(Enum):
    """All that SFTP 3 tells. A loop of links is MISSING, and a full disk is OTHER."""

    END = sftp.SFTP_EOF
    MISSING = sftp.SFTP_NO_SUCH_FILE
    DENIED = sftp.SFTP_PERMISSION_DENIED
    OTHER = sftp.SFTP_FAILURE


class Refused(Exception):
    def __init__(self, cause: Cause) -> None:
        self.cause = cause


@dataclass(frozen=True)
class Entry:
    name: str
    """Bytes that are not UTF-8 are kept as the stand-ins of `core.lossless`."""
    mode: int
    size: int
    changed_at: datetime

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def is_executable(self) -> bool:
        return self.is_file and bool(self.mode & stat.S_IXUSR)


class _Client(paramiko.SFTPClient):
    def exchange(self, requests: Iterable[tuple[Any, ...]]) -> list[Reply]:
        """Sends them all before waiting for any."""
        client: Any = self
        self._replies: dict[int, Reply] = {}
        try:
            numbers = [client._async_request(self, *request) for request in requests]
            while len(self._replies) < len(numbers):
                client._read_response()
        except NETWORK_ERRORS as error:
            raise ReplyLost(f"The file server stopped answering. {error}".strip()) from error
        return [self._replies[number] for number in numbers]

    def _async_response(self, kind: int, message: paramiko.Message, number: int) -> None:
        self._replies[number] = kind, message


class Files:
    """Paths are absolute. Any method may raise Refused, or ReplyLost."""

    def __init__(self, client: _Client) -> None:
        self._client = client

    def describe(self, path: str, *, follow: bool = True) -> Entry:
        return _entry(path, self._ask(sftp.CMD_STAT if follow else sftp.CMD_LSTAT, to_bytes(path)))

    def find(self, path: str, *, follow: bool = True) -> Entry | None:
        try:
            return self.describe(path, follow=follow)
        except Refused as refusal:
            if refusal.cause is Cause.MISSING:
                return None
            raise

    def real_path(self, path: str) -> str:
        message = self._ask(sftp.CMD_REALPATH, to_bytes(path))
        message.get_int()
        return to_text(message.get_string())

    def read(self, path: str, size: int) -> Iterator[bytes]:
        """Its first `size` bytes, or fewer if it has shrunk. Opening a FIFO would hang, so describe it first."""
        with self._opened(sftp.CMD_OPEN, to_bytes(path), sftp.SFTP_FLAG_READ, _with_mode()) as handle:
            yield from self._read(handle, size)

    def create(self, path: str, pieces: Iterable[bytes], mode: int = 0o666) -> None:
        """Refused if there is something at `path`. The umask, or the folder's default ACL, narrows `mode`."""
        flags = sftp.SFTP_FLAG_WRITE | sftp.SFTP_FLAG_CREATE | sftp.SFTP_FLAG_EXCL
        with self._opened(sftp.CMD_OPEN, to_bytes(path), flags, _with_mode(mode)) as handle:
            self._write(handle, pieces)

    def try_writing(self, path: str) -> None:
        """Changes nothing, but is refused if a change would be."""
        with self._opened(sftp.CMD_OPEN, to_bytes(path), sftp.SFTP_FLAG_READ | sftp.SFTP_FLAG_WRITE, _with_mode()):
            pass

    def set_mode(self, path: str, mode: int) -> None:
        self._ask(sftp.CMD_SETSTAT, to_bytes(path), _with_mode(mode))

    def make_folder(self, path: str, mode: int = 0o777) -> None:
        self._ask(sftp.CMD_MKDIR, to_bytes(path), _with_mode(mode))

    def rename(self, path: str, new_path: str) -> None:
        """Refused if there is something at `new_path`."""
        self._ask(sftp.CMD_RENAME, to_bytes(path), to_bytes(new_path))

    def _read(self, handle: bytes, size: int) -> Iterator[bytes]:
        position = 0
        while position < size:
            offsets = range(position, min(position + WINDOW_BYTES, size), PACKET_BYTES)
            requests = ((sftp.CMD_READ, handle, sftp.int64(at), min(PACKET_BYTES, size - at)) for at in offsets)
            for offset, reply in zip(offsets, self._client.exchange(requests), strict=True):
                if offset != position:
                    break  # The packet before was short, so ask again from its end.
                if not (data := _data(reply)):
                    return
                position += len(data)
                yield data

    def _write(self, handle: bytes, pieces: Iterable[bytes]) -> None:
        position = 0
        for piece in pieces:
            for reply in self._client.exchange(
                (sftp.CMD_WRITE, handle, sftp.int64(position + at), piece[at : at + PACKET_BYTES])
                for at in range(0, len(piece), PACKET_BYTES)
            ):
                _checked(reply)
            position += len(piece)

    @contextmanager
    def _opened(self, *request: Any) -> Iterator[bytes]:
        handle = self._ask(*request).get_binary()
        try:
            yield handle
        except (Refused, GeneratorExit):
            with suppress(Refused, ReplyLost):
                self._ask(sftp.CMD_CLOSE, handle)
            raise
        self._ask(sftp.CMD_CLOSE, handle)

    def _ask(self, *request: Any) -> paramiko.Message:
        return _checked(self._client.exchange([request])[0])


@contextmanager
def open_files(shell: SshShell, patience: float) -> Iterator[Files]:
    """`patience` is for each answer, since a transfer may rightly take hours."""
    shell.guard(patience)
    deadline = Deadline(patience)
    with shell.pool.session(shell.route, deadline) as channel:
        try:
            with deadline.enforced_by(channel.close):
                channel.invoke_subsystem("sftp")
                client = _Client(channel)
        except (*NETWORK_ERRORS, paramiko.SFTPError) as error:
            raise ReplyLost(
                f"{shell.route.target} did not start SFTP. A login file that prints can cause this."
            ) from error
        channel.settimeout(patience)
        yield Files(client)


def _checked(reply: Reply) -> paramiko.Message:
    kind, message = reply
    if kind == sftp.CMD_STATUS and (code := message.get_int()):
        raise Refused(Cause(code) if code in {cause.value for cause in Cause} else Cause.OTHER)
    return message


def _unless_end(reply: Reply) -> paramiko.Message | None:
    try:
        return _checked(reply)
    except Refused as refusal:
        if refusal.cause is Cause.END:
            return None
        raise


def _data(reply: Reply) -> bytes:
    return message.get_binary() if (message := _unless_end(reply)) else b""


def _entry(name: str, message: paramiko.Message) -> Entry:
    found: paramiko.SFTPAttributes = paramiko.SFTPAttributes._from_msg(message)  # type: ignore[attr-defined]
    return Entry(name, found.st_mode or 0, found.st_size or 0, datetime.fromtimestamp(found.st_mtime or 0, UTC))


def _with_mode(mode: int | None = None) -> paramiko.SFTPAttributes:
    attributes = paramiko.SFTPAttributes()
    attributes.st_mode = mode
    return attributes
