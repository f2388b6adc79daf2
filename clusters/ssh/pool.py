"""Shares connections between threads, within the limits that sshd has by default."""

import contextlib
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import paramiko

from clusters.shell import NotSent
from clusters.ssh.connection import NETWORK_ERRORS, Connection, Route, connect
from clusters.ssh.deadline import Deadline

CHANNELS_PER_ROUTE = 5  # MaxSessions is 10, and sshd counts a closed session until it has opened the next.
HANDSHAKES_PER_HOST = 2  # MaxStartups is 10, and each process has a pool.


@dataclass
class _Pooled:
    connection: Connection
    expires: float
    users: int = 0

    @property
    def usable(self) -> bool:
        return time.monotonic() < self.expires and self.connection.transport.is_active()


@dataclass
class _Limits:
    channels: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(CHANNELS_PER_ROUTE))
    early: threading.Semaphore = field(default_factory=threading.Semaphore)
    connecting: threading.Semaphore = field(default_factory=threading.Semaphore)


class Pool:
    """One connection for each route.

    A connection outlives the certificate and the account that opened it, and keeps the groups it
    began with, so it takes no new command after `max_age` seconds and is then closed.
    """

    def __init__(self, max_age: float = 300, connect: Callable[[Route, Deadline], Connection] = connect) -> None:
        self.max_age, self._connect = max_age, connect
        self._lock = threading.Lock()
        self._current: dict[Route, _Pooled] = {}
        self._limits: defaultdict[Route, _Limits] = defaultdict(_Limits)
        self._handshakes: defaultdict[str, threading.Semaphore] = defaultdict(
            lambda: threading.Semaphore(HANDSHAKES_PER_HOST)
        )

    @contextlib.contextmanager
    def session(self, route: Route, deadline: Deadline) -> Iterator[paramiko.Channel]:
        with self._lock:
            limits = self._limits[route]
        with _turn(limits.channels, route, deadline):
            pooled, channel = self._open_session(route, limits, deadline)
            try:
                yield channel
            finally:
                with contextlib.suppress(*NETWORK_ERRORS):
                    channel.close()
                self._release(route, pooled, retire=deadline.passed)

    @contextlib.contextmanager
    def early_session(self, route: Route, deadline: Deadline) -> Iterator[paramiko.Channel | None]:
        """To hold while using another. Only one caller at a time gets it, or they could take every channel."""
        with self._lock:
            early = self._limits[route].early
        if not early.acquire(blocking=False):
            yield None
            return
        try:
            with self.session(route, deadline) as channel:
                yield channel
        finally:
            early.release()

    def still_uses(self, route: Route, channel: paramiko.Channel) -> bool:
        """False once its connection has been given up, as after it was found dead."""
        pooled = self._current.get(route)
        return pooled is not None and pooled.connection.transport is channel.get_transport()

    def close(self, which: Callable[[Route], bool] = bool) -> None:
        for route, pooled in list(self._current.items()):
            if which(route):
                self._retire(route, pooled)

    def _open_session(self, route: Route, limits: _Limits, deadline: Deadline) -> tuple[_Pooled, paramiko.Channel]:
        # A pooled connection may have died unnoticed. Nothing has been sent yet, so a second try is safe.
        for _attempt in range(2):
            pooled = self._acquire(route, limits, deadline)
            try:
                return pooled, pooled.connection.transport.open_session(timeout=deadline.remaining / 2)
            except NETWORK_ERRORS as error:
                self._release(route, pooled, retire=True)
                cause = error
        raise NotSent(f"{route.target} opened no session: {cause}")

    def _acquire(self, route: Route, limits: _Limits, deadline: Deadline) -> _Pooled:
        with _turn(limits.connecting, route, deadline):
            with self._lock:
                old = self._current.get(route)
                if old and old.usable:
                    old.users += 1
                    return old
                handshakes = self._handshakes[str(route.jump or route.target)]
            if old:
                self._retire(route, old)
            with _turn(handshakes, route, deadline):
                pooled = _Pooled(self._connect(route, deadline), time.monotonic() + self.max_age, users=1)
            with self._lock:
                self._current[route] = pooled
        timer = threading.Timer(self.max_age, self._retire, (route, pooled))
        timer.daemon = True
        timer.start()
        pooled.connection.resources.callback(timer.cancel)
        return pooled

    def _release(self, route: Route, pooled: _Pooled, *, retire: bool) -> None:
        with self._lock:
            pooled.users -= 1
        if retire or not pooled.usable:
            self._retire(route, pooled)

    def _retire(self, route: Route, pooled: _Pooled) -> None:
        """Give out this connection no more, and close it unless a command is still running on it."""
        with self._lock:
            pooled.expires = 0
            if self._current.get(route) is pooled:
                del self._current[route]
            idle = pooled.users == 0
        if idle:
            pooled.connection.close()


@contextlib.contextmanager
def _turn(semaphore: threading.Semaphore, route: Route, deadline: Deadline) -> Iterator[None]:
    if not semaphore.acquire(timeout=deadline.remaining):
        raise NotSent(f"Timed out waiting for a connection to {route.target}.")
    try:
        yield
    finally:
        semaphore.release()
