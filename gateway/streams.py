"""A two-way stream of bytes, whatever carries it."""

import asyncio
import socket
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, Protocol

CHUNK_BYTES = 256 * 1024


class Stream(Protocol):
    async def read(self, most: int = ...) -> bytes:
        """Nothing, at its end."""

    async def write(self, data: bytes) -> None:
        """Waits while the other end is behind."""


class UnixStream:
    """On a bare socket, since asyncio's streams throw away an answer once a write has failed."""

    def __init__(self) -> None:
        self._loop, self._socket = asyncio.get_running_loop(), socket.socket(socket.AF_UNIX)
        self._socket.setblocking(False)

    @classmethod
    async def open(cls, path: Path) -> "UnixStream":
        stream = cls()
        try:
            await stream._loop.sock_connect(stream._socket, str(path))
        except BaseException:
            stream.close()
            raise
        return stream

    async def read(self, most: int = CHUNK_BYTES) -> bytes:
        await asyncio.sleep(0)  # While there is data, sock_recv would give nobody else a turn.
        return await self._loop.sock_recv(self._socket, most)

    async def write(self, data: bytes) -> None:
        await self._loop.sock_sendall(self._socket, data)

    def close(self) -> None:
        # The loop must forget the descriptor before another socket gets its number.
        self._loop.remove_reader(self._socket.fileno())
        self._loop.remove_writer(self._socket.fileno())
        self._socket.close()


async def read_exactly(stream: Stream, count: int) -> bytes:
    """Or fewer, at its end."""
    data = b""
    while len(data) < count and (more := await stream.read(count - len(data))):
        data += more
    return data


async def until_one_ends(*directions: Coroutine[Any, Any, None]) -> None:
    """A lost connection is an end like any other."""
    tasks = [asyncio.create_task(direction) for direction in directions]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, Exception) and not isinstance(outcome, ConnectionError):
            raise outcome
