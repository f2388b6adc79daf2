"""paramiko makes two to four system calls for each packet of 32 KiB, and lets another thread run at each of them."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

# glibc would map a larger buffer afresh for each call, even for one that brings a few bytes.
READ_BYTES = 124 * 1024
MOST_BUFFERS = 1024  # For one call, on Linux.


class BatchingSocket(socket.socket):
    """Reads ahead, and can gather what one thread sends."""

    def __init__(self, connected: socket.socket) -> None:
        timeout = connected.gettimeout()
        super().__init__(fileno=connected.detach())
        self.settimeout(timeout)
        self._ahead, self._held = memoryview(b""), list[bytes]()
        self._gatherers: set[int] = set()
        self._sending = threading.Lock()

    def recv(self, most: int, _flags: int = 0, /) -> bytes:
        ahead = self._ahead or memoryview(super().recv(READ_BYTES))
        self._ahead = ahead[most:]
        return bytes(ahead[:most])

    def send(self, data: Any, _flags: int = 0, /) -> int:
        with self._sending:
            if threading.get_ident() in self._gatherers:
                self._held.append(data)
                return len(data)
            self._send_held()
            return super().send(data)

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """The block must not wait for an answer to what it sends. Any other thread's packet takes that along."""
        self._gatherers.add(threading.get_ident())
        try:
            yield
        finally:
            self._gatherers.remove(threading.get_ident())
            while self._held:
                with self._sending, suppress(TimeoutError):
                    self._send_held()

    def _send_held(self) -> None:
        while self._held:
            count = self.sendmsg(self._held[:MOST_BUFFERS])
            while self._held and count >= len(self._held[0]):
                count -= len(self._held.pop(0))
            if count:
                self._held[0] = self._held[0][count:]
