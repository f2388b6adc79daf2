"""Runs a Python program on a channel, whatever the login shell, and exchanges messages and bytes with it.

A message is a line of JSON. One that has "data" is followed by that many bytes.
"""

import io
import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import paramiko

from clusters.shell import LoginEnded, ReplyLost
from clusters.ssh.connection import NETWORK_ERRORS
from clusters.ssh.deadline import Deadline
from clusters.ssh.shell import LOGIN_NOISE_BYTES, SshShell
from clusters.ssh.startup import PLAIN, Greeting, last_words

Message = dict[str, Any]

START_SECONDS = 20
MOST_MESSAGE_BYTES = 4 * 1024 * 1024
# paramiko sends no more at once, and would copy all the rest each time.
PACKET_BYTES = 32 * 1024 - 64
LOST = "The connection ended before the transfer did."
NO_PYTHON = json.dumps({"outcome": "no-python"})
BOOT = (
    "import json, sys; line = sys.stdin.buffer.readline().decode(); "
    f"exec(json.loads(line)) if sys.version_info >= (3, 6) else print({NO_PYTHON!r})"
)
# The system's own comes first, since a person's may be on a slow disk. -I keeps their modules out.
LAUNCH = (
    "for python in /usr/bin/python3 /usr/libexec/platform-python python3; do "
    f"command -v $python >/dev/null && exec $python -ISc {shlex.quote(BOOT)}; done; "
    f"echo {shlex.quote(NO_PYTHON)}; exit\n"
)


class Program:
    """One that has been started. Its methods block, and raise ReplyLost once it has gone."""

    def __init__(self, channel: paramiko.Channel) -> None:
        self._channel, self._output = channel, io.BufferedReader(_Output(channel))

    def hear(self) -> tuple[Message, bytes]:
        """The person can change what runs in their account, so trust nothing in it."""
        with suppress(ValueError, RecursionError, *NETWORK_ERRORS):
            message = json.loads(self._output.readline(MOST_MESSAGE_BYTES))
            count = message.get("data", 0) if isinstance(message, dict) else None
            is_sound = isinstance(count, int) and 0 <= count <= MOST_MESSAGE_BYTES
            if is_sound and len(data := self._output.read(count)) == count:
                return message, data
        raise ReplyLost(LOST)

    def tell(self, message: Message, data: bytes = b"") -> None:
        self.write(json.dumps(message).encode() + b"\n" + data)

    def write(self, data: bytes) -> None:
        try:
            for at in range(0, len(data), PACKET_BYTES):
                self._channel.sendall(data[at : at + PACKET_BYTES])
        except NETWORK_ERRORS as error:
            raise ReplyLost(LOST) from error

    def end_input(self) -> None:
        with suppress(*NETWORK_ERRORS):
            self._channel.shutdown_write()


class _Output(io.RawIOBase):
    def __init__(self, channel: paramiko.Channel) -> None:
        self._channel = channel

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._channel.recv(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def start(channel: paramiko.Channel, source: str) -> None:
    """Raises NotSent."""
    greeting, printed = Greeting(interactive=False), b""
    with suppress(*NETWORK_ERRORS), Deadline(START_SECONDS).enforced_by(channel.close):
        channel.exec_command(PLAIN)
        channel.sendall(greeting.lines())
        while len(printed) < LOGIN_NOISE_BYTES and (more := channel.recv(LOGIN_NOISE_BYTES)):
            if greeting.mark.encode() in (printed := printed + more):
                channel.sendall(f"{LAUNCH}{json.dumps(source)}\n".encode())
                return
    said = last_words(printed, channel.recv_stderr(LOGIN_NOISE_BYTES) if channel.recv_stderr_ready() else b"")
    raise LoginEnded(f"The login ended, or did not answer, before it could run a command. {said}".strip())


@contextmanager
def running(shell: SshShell, source: str, patience: float) -> Iterator[Program]:
    """On a pooled connection, for a worker. `patience` is for each answer. Raises NotSent."""
    shell.guard(START_SECONDS)
    with shell.pool.session(shell.route, Deadline(patience)) as channel:
        channel.settimeout(patience)
        start(channel, source)
        yield Program(channel)
