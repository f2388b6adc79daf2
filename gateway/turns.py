"""Requests for files wait here, where waiting costs no web thread, and not ahead of other people's pages."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from weakref import WeakValueDictionary

from aiohttp import web

from gateway.messages import UPLOAD

# Fewer than one web process has threads, so that some stay free even if it is given them all.
AT_ONCE = 12
AT_ONCE_PER_PERSON = 2
# None passes a body on, so a slow sender cannot keep a turn.
TAKES_TURNS = re.compile(rf"(GET|HEAD) (/api/v1)?/files/.*|{UPLOAD.pattern}")


class Turns:
    def __init__(self) -> None:
        self._everyones = asyncio.Semaphore(AT_ONCE)
        self._own = WeakValueDictionary[str, asyncio.Semaphore]()

    @asynccontextmanager
    async def take(self, request: web.BaseRequest, credential: str) -> AsyncIterator[Callable[[], None]]:
        """Gives a function that ends the turn. Call it once the answer has begun, since its reader may be slow."""
        with ExitStack() as turn:
            if TAKES_TURNS.fullmatch(f"{request.method} {request.path}"):
                for line in (self._own.setdefault(credential, asyncio.Semaphore(AT_ONCE_PER_PERSON)), self._everyones):
                    await line.acquire()
                    turn.callback(line.release)
            yield turn.close
