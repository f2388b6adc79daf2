"""A two-way stream of bytes, whatever carries it."""

import asyncio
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
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def open(cls, path: Path) -> "UnixStream":
        return cls(*await asyncio.open_unix_connection(path, limit=CHUNK_BYTES))

    async def read(self, most: int = CHUNK_BYTES) -> bytes:
        return await self._reader.read(most)

    async def write(self, data: bytes) -> None:
        self._writer.write(data)
        await self._writer.drain()

    def close(self) -> None:
        self._writer.transport.abort()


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
