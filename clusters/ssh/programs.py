"""Runs a function of the portal's own on a login node, in its Python, of version 3.6 or newer. Nothing is installed.

The function's module is sent each time, with those of the portal's that it imports by `from`. They and the arguments go
by standard input, so `ps` shows nobody a file's name.

- `ask` calls one, and gives its result.
- `packed` and `running` are for one that exchanges messages and bytes while it runs. A message is a line of JSON. One
  that has "data" is followed by that many bytes.
"""

import ast
import io
import json
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

import paramiko

from clusters.shell import Command, CommandFailed, LoginEnded, NotSent, ReplyLost, Shell, bash
from clusters.ssh.batching import BatchingSocket
from clusters.ssh.connection import NETWORK_ERRORS
from clusters.ssh.deadline import Deadline
from clusters.ssh.shell import LOGIN_NOISE_BYTES, SshShell
from clusters.ssh.startup import PLAIN, Greeting, last_words
from core import lossless

Message = dict[str, Any]

START_SECONDS = 20
MOST_MESSAGE_BYTES = 4 * 1024 * 1024
# paramiko sends no more at once, and would copy all the rest each time.
PACKET_BYTES = 32 * 1024 - 64
BATCH_BYTES = 8 * PACKET_BYTES
LOST = "The connection ended before the transfer did."
NO_PYTHON = json.dumps({"outcome": "no-python"})
LOAD = f"""
import json, os, sys, types
sources, function, arguments = json.loads(os.fsdecode(sys.stdin.buffer.readline()), strict=False)
if sys.version_info < (3, 6):
    sys.exit(print({NO_PYTHON!r}))
for name, source in sources:
    module = sys.modules[name] = types.ModuleType(name)
    module.__package__ = name.rpartition(".")[0]
    exec(compile(source, name, "exec"), vars(module))
sys.stdout.buffer.write(os.fsencode(json.dumps(getattr(module, function)(**arguments), ensure_ascii=False)))
"""
# The system's own comes first, since a person's may be on a slow disk. Red Hat 8 has one only for its own tools.
# -I keeps the person's modules out.
LAUNCH = (
    "for python in /usr/bin/python3 /usr/libexec/platform-python python3; do "
    f"command -v $python >/dev/null && LC_ALL=C exec $python -ISc {shlex.quote(LOAD)}; done; "
    f"echo {shlex.quote(NO_PYTHON)}; exit\n"
)


class NoPython(NotSent):
    def __init__(self) -> None:
        super().__init__("This needs python3, version 3.6 or newer, on the login node.")


def ask(
    shell: Shell,
    function: str,
    arguments: Message,
    *,
    seconds: float = Command.seconds,
    max_bytes: int = Command.max_bytes,
) -> Any:
    """`function` is as "package.module.function". Raises ClusterError.

    Text passes both ways as the bytes that it stands for, so the function has paths as its `os` has them.
    """
    call = json.dumps(_call(function, arguments), ensure_ascii=False)
    result = shell.run(Command(bash(LAUNCH), call, login_shell=False, seconds=seconds, max_bytes=max_bytes))
    if result.text.strip() == NO_PYTHON:
        raise NoPython
    with suppress(ValueError, RecursionError):
        return json.loads(lossless.to_text(result.stdout))
    raise CommandFailed(f"Python failed on the login node: {result.message[-300:]}")


def packed(function: str, arguments: Message) -> str:
    """For `start` and `running`. Text arrives as it is, with the stand-ins of `core.lossless`."""
    return json.dumps(_call(function, arguments))


def _call(function: str, arguments: Message) -> list[object]:
    module, _dot, name = function.rpartition(".")
    return [list(_sources(module).items()), name, arguments]


@cache
def _sources(module: str) -> dict[str, str]:
    """Each after those that it imports. A package is sent empty."""
    spec = find_spec(module)
    assert spec
    assert spec.origin
    if spec.submodule_search_locations:
        return {module: ""}
    source, found = Path(spec.origin).read_text(), dict[str, str]()
    for line in (node for node in ast.parse(source).body if isinstance(node, ast.ImportFrom)):
        needed = resolve_name("." * line.level + (line.module or ""), spec.parent)
        if needed.partition(".")[0] not in sys.stdlib_module_names:
            found |= _sources(needed)
            for name in [] if found[needed] else line.names:
                found |= _sources(f"{needed}.{name.name}")
    return found | {module: source}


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
            for at in range(0, len(data), BATCH_BYTES):
                self._write_batch(memoryview(data)[at : at + BATCH_BYTES])
        except NETWORK_ERRORS as error:
            raise ReplyLost(LOST) from error

    def _write_batch(self, data: memoryview) -> None:
        """What waits for the window to open must not be held back, or it never would."""
        sock = self._channel.get_transport().sock
        fits = len(data) <= self._channel.out_window_size
        with sock.gathering() if fits and isinstance(sock, BatchingSocket) else nullcontext():
            for at in range(0, len(data), PACKET_BYTES):
                self._channel.sendall(bytes(data[at : at + PACKET_BYTES]))

    def be_patient(self, seconds: float) -> None:
        """For each message from now on."""
        self._channel.settimeout(seconds)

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
    """`source` is from `packed`. Raises NotSent."""
    greeting, printed = Greeting(interactive=False), b""
    with suppress(*NETWORK_ERRORS), Deadline(START_SECONDS).enforced_by(channel.close):
        channel.exec_command(PLAIN)
        channel.sendall(greeting.lines())
        while len(printed) < LOGIN_NOISE_BYTES and (more := channel.recv(LOGIN_NOISE_BYTES)):
            if greeting.mark.encode() in (printed := printed + more):
                channel.sendall(f"{LAUNCH}{source}\n".encode())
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
