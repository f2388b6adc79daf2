"""The gateway's SSH connections. Each is one person's, and is closed soon after its last stream."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass

from clusters.shell import NotSent
from clusters.ssh import LoginRefused, Route
from clusters.ssh.connection import Connection, connect
from clusters.ssh.deadline import Deadline
from gateway.messages import Failure, Trouble

CONNECT_SECONDS = 10
HANDSHAKES_PER_HOST = 3  # MaxStartups is 10, and the portal's other processes need the rest.
LINGER_SECONDS = 60


@dataclass(frozen=True)
class Caller:
    """Whom to log in as."""

    login: str
    route: Callable[[], Awaitable[Route]]
    """Is asked just before each login, since a certificate lasts only minutes."""
    on_refusal: Callable[[], Awaitable[None]]


@dataclass
class _Shared:
    opening: asyncio.Task[Connection]
    users: int = 0
    closing: asyncio.TimerHandle | None = None

    @property
    def is_lost(self) -> bool:
        if not self.opening.done():
            return False
        return bool(self.opening.exception()) or not self.opening.result().transport.is_active()


class Links:
    def __init__(self) -> None:
        self._shared: dict[Hashable, _Shared] = {}
        self._handshakes = defaultdict[str, ThreadPoolExecutor](lambda: ThreadPoolExecutor(HANDSHAKES_PER_HOST))
        # A login has one place in its host's line, so that its burst does not keep others waiting.
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)

    @asynccontextmanager
    async def own(self, caller: Caller) -> AsyncIterator[Connection]:
        """For a terminal, since sshd allows few on one connection."""
        has_left = asyncio.Event()
        opening = asyncio.create_task(self._connect(caller, has_left.is_set))
        try:
            yield await asyncio.shield(opening)
        finally:
            has_left.set()
            opening.add_done_callback(_close)

    @asynccontextmanager
    async def shared(self, key: Hashable, caller: Caller) -> AsyncIterator[Connection]:
        """For all the streams of one session."""
        link = self._shared.get(key)
        if link is None or link.is_lost:
            link = self._shared[key] = _Shared(asyncio.create_task(self._connect(caller)))
        link.users += 1
        if link.closing:
            link.closing.cancel()
        try:
            yield await asyncio.shield(link.opening)
        finally:
            link.users -= 1
            if not link.users:
                linger = LINGER_SECONDS if self._shared.get(key) is link else 0
                link.closing = asyncio.get_running_loop().call_later(linger, self._drop, key, link)

    def doubt(self, key: Hashable) -> None:
        """Its host may have gone without a word, so the next stream gets a new connection."""
        self._shared.pop(key, None)

    def close(self) -> None:
        for key, link in list(self._shared.items()):
            self._drop(key, link)

    def _drop(self, key: Hashable, link: _Shared) -> None:
        if self._shared.get(key) is link:
            del self._shared[key]
        link.opening.add_done_callback(_close)

    async def _connect(self, caller: Caller, has_left: Callable[[], bool] = lambda: False) -> Connection:
        """The route is asked for within the turn, so that it is withheld once too many logins have been refused."""
        async with self._turns[caller.login]:
            if has_left():
                raise ConnectionAbortedError
            route = await caller.route()
            try:
                return await asyncio.wrap_future(
                    self._handshakes[str(route.jump or route.target)].submit(_log_in, route)
                )
            except NotSent as error:
                if isinstance(error, LoginRefused) and error.hop is route.target:
                    await caller.on_refusal()
                raise Failure(Trouble.NO_LOGIN, str(error)) from error


def _log_in(route: Route) -> Connection:
    return connect(route, Deadline(CONNECT_SECONDS))


def _close(opening: asyncio.Task[Connection]) -> None:
    if not (opening.cancelled() or opening.exception()):
        threading.Thread(target=opening.result().close, daemon=True).start()
