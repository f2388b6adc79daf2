"""Channels that last, for an event loop: a terminal, a program, or a connection to a port behind the login node.

Any call of paramiko's can block when a host stops answering. So each stream makes its calls in threads of its own,
and can hold up nothing but itself.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import Self, TypeVar

import paramiko

from clusters.shell import NotSent, ReplyLost
from clusters.ssh import programs
from clusters.ssh.connection import NETWORK_ERRORS, Connection
from clusters.ssh.deadline import Deadline

T = TypeVar("T")

OPEN_SECONDS = 10
# The most that sshd may send ahead of the reader, and so the most that a stream holds.
FORWARD_WINDOW_BYTES = 1024 * 1024
PROGRAM_WINDOW_BYTES = 2 * 1024 * 1024
TERMINAL_WINDOW_BYTES = 128 * 1024
ADMINISTRATIVELY_PROHIBITED = 1


class NoTerminal(NotSent):
    """sshd refused a pseudo-terminal."""


class NoSession(NotSent):
    """The connection has died, or sshd allows no more sessions on it."""


class NoForwarding(NotSent):
    """sshd refused to forward a port."""


class Unreachable(NotSent):
    """The login node could not connect to the port."""


def open_terminal(connection: Connection, command: str, columns: int, rows: int) -> paramiko.Channel:
    with Deadline(OPEN_SECONDS).enforced_by(connection.close):
        try:
            channel = connection.transport.open_session(TERMINAL_WINDOW_BYTES, timeout=OPEN_SECONDS)
            try:
                channel.get_pty("xterm-256color", columns, rows)
            except paramiko.SSHException:
                if connection.transport.is_active():
                    raise NoTerminal from None
                raise
            channel.exec_command(command)
        except NETWORK_ERRORS as error:
            raise NotSent(f"The login node opened no session: {error}") from error
    return channel


def open_program(connection: Connection, source: str) -> paramiko.Channel:
    try:
        channel = connection.transport.open_session(PROGRAM_WINDOW_BYTES, timeout=OPEN_SECONDS)
    except NETWORK_ERRORS as error:
        raise NoSession(f"The login node opened no session: {error}") from error
    try:
        programs.start(channel, source)
    except NotSent:
        _close(channel)
        raise
    return channel


def open_forward(connection: Connection, host: str, port: int) -> paramiko.Channel:
    try:
        return connection.transport.open_channel(
            "direct-tcpip", (host, port), ("", 0), FORWARD_WINDOW_BYTES, timeout=OPEN_SECONDS
        )
    except NETWORK_ERRORS as error:
        if getattr(error, "code", None) == ADMINISTRATIVELY_PROHIBITED:
            raise NoForwarding from None
        raise Unreachable(f"The login node could not connect to {host}:{port}: {error}") from error


class SshStream:
    """Its methods raise ConnectionError once the channel is lost."""

    channel: paramiko.Channel

    def __init__(self) -> None:
        # One each to read, to write, and to resize or close.
        self._threads = ThreadPoolExecutor(3)

    @classmethod
    async def open(cls, opener: Callable[[], paramiko.Channel]) -> Self:
        stream = cls()
        opening = stream._threads.submit(opener)
        try:
            stream.channel = await asyncio.wrap_future(opening)
        except BaseException:
            # If the caller has only given up, the channel may still come.
            opening.add_done_callback(_close_if_opened)
            stream._threads.shutdown(wait=False)
            raise
        return stream

    async def read(self, most: int = FORWARD_WINDOW_BYTES) -> bytes:
        return await self._call(self.channel.recv, most)

    async def write(self, data: bytes) -> None:
        await self._call(self.channel.sendall, data)

    async def resize(self, columns: int, rows: int) -> None:
        await self._call(self.channel.resize_pty, columns, rows)

    async def exit_status(self) -> int | None:
        """None if the connection was lost first."""
        await self._call(self.channel.status_event.wait, OPEN_SECONDS)
        return self.channel.exit_status if self.channel.exit_status >= 0 else None

    def close(self) -> None:
        self._threads.submit(_close, self.channel)
        self._threads.shutdown(wait=False)

    async def _call(self, function: Callable[..., T], *arguments: object) -> T:
        try:
            return await asyncio.wrap_future(self._threads.submit(function, *arguments))
        except (*NETWORK_ERRORS, ReplyLost) as error:
            raise ConnectionError(error) from error


class ProgramStream(SshStream):
    """For a channel of `open_program`."""

    @cached_property
    def _program(self) -> programs.Program:
        return programs.Program(self.channel)

    async def hear(self) -> tuple[programs.Message, bytes]:
        return await self._call(self._program.hear)

    async def write(self, data: bytes) -> None:
        await self._call(self._program.write, data)

    async def end_input(self) -> None:
        await self._call(self._program.end_input)


def _close_if_opened(opening: Future[paramiko.Channel]) -> None:
    if not (opening.cancelled() or opening.exception()):
        _close(opening.result())


def _close(channel: paramiko.Channel) -> None:
    channel.in_buffer.close()  # Wakes its reader, even if the host never confirms.
    with suppress(*NETWORK_ERRORS):
        channel.close()
