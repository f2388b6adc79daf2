"""Messages and bytes on standard input and output, and the outcomes for what the system refuses."""

import errno
import fcntl
import json
import os
import signal
import sys
from contextlib import contextmanager, suppress
from typing import Any, Callable, Dict, Iterator, Optional

from core.lossless import to_text

Message = Dict[str, Any]

CHUNK_BYTES = 1024 * 1024
# It is still in the processor's cache when it is written and hashed.
READ_BYTES = 128 * 1024
MOST_LINE_BYTES = 64 * 1024
# sshd may not notice for hours that the portal has gone.
PATIENCE_SECONDS = 900
SET_PIPE_SIZE = 1031
OUTCOMES = {
    **dict.fromkeys([errno.ENOENT, errno.ENOTDIR], "missing"),
    errno.ELOOP: "loop",
    **dict.fromkeys([errno.EACCES, errno.EPERM], "denied"),
    **dict.fromkeys([errno.ENOSPC, errno.EDQUOT, errno.EFBIG], "no-room"),
    **dict.fromkeys([errno.ETXTBSY, errno.EROFS], "unwritable"),
}


class Refusal(Exception):
    def __init__(self, outcome: str, path: bytes, **details: object) -> None:
        self.outcome = outcome
        self.report = {"outcome": outcome, "path": to_text(path), **details}


class Interrupted(Exception):
    """The other end has gone, or has stopped in the middle."""


@contextmanager
def explained(path: bytes) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(OUTCOMES.get(error.errno or 0, "error"), path, cause=error.strerror) from None


def stamp_of(info: os.stat_result) -> str:
    """As write.sh has it."""
    seconds, nanoseconds = divmod(info.st_mtime_ns, 10**9)
    return f"{info.st_ino}-{info.st_size}-{seconds}.{nanoseconds:09}"


def say(message: Message, data: bytes = b"") -> None:
    signal.alarm(PATIENCE_SECONDS)
    try:
        sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError:
        raise Interrupted from None


def send(data: bytes) -> None:
    say({"data": len(data)}, data)


def hear() -> Optional[Message]:
    """None at the end. Raises ValueError."""
    signal.alarm(PATIENCE_SECONDS)
    line = sys.stdin.buffer.readline(MOST_LINE_BYTES)
    if not line:
        return None
    message = json.loads(line.decode())
    if not isinstance(message, dict):
        raise ValueError
    return message


def incoming(count: int) -> Iterator[bytes]:
    while count:
        signal.alarm(PATIENCE_SECONDS)
        data = sys.stdin.buffer.read(min(count, READ_BYTES))
        if not data:
            raise Interrupted
        count -= len(data)
        yield data


def program(function: Callable[..., Message]) -> Callable[..., None]:
    """Its result, or why it has none, is said as its last message."""

    def run(**arguments: object) -> None:
        _prepare()
        try:
            report = function(**arguments)
        except Refusal as refusal:
            report = refusal.report
        except Interrupted:
            report = {"outcome": "interrupted"}
        except Exception as error:
            report = {"outcome": "error", "cause": repr(error)}
        with suppress(Interrupted):
            say(report)
        sys.exit()

    return run


def _prepare() -> None:
    def interrupt(*details: object) -> None:
        raise Interrupted

    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    for number in (signal.SIGALRM, signal.SIGTERM):
        signal.signal(number, interrupt)
    for descriptor in (0, 1):
        with suppress(OSError):  # Only for speed, and only if sshd gave us pipes.
            fcntl.fcntl(descriptor, SET_PIPE_SIZE, CHUNK_BYTES)
