"""What all of the gateway's requests share."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from aiohttp import web

from gateway.authority import Authority
from gateway.config import Config
from gateway.links import Caller, Links
from gateway.messages import Admission, Question
from gateway.turns import Turns

# Each holds at most a few MiB. Further ones wait for a place.
STREAMS_PER_PERSON = 128
# They share a connection, on which sshd allows 10 sessions. Further ones wait too.
TRANSFERS_PER_LOGIN = 8


class Gateway:
    def __init__(self, config: Config) -> None:
        self.config, self.authority, self.links = config, Authority(config), Links()
        self.open_streams, self.all_streams = Counter[str](), Counter[str]()
        self._places = defaultdict[int, asyncio.Semaphore](lambda: asyncio.Semaphore(STREAMS_PER_PERSON))
        self.transfer_places = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(TRANSFERS_PER_LOGIN))
        self.uploading: dict[str, web.BaseRequest] = {}
        self.turns = Turns()

    @asynccontextmanager
    async def streaming(self, question: Question, admission: Admission) -> AsyncIterator[Caller]:
        """The block ends with TimeoutError when the admission does."""
        authority = self.authority
        async with authority.lease(question, admission), self._places[admission.person]:
            self.open_streams[admission.kind] += 1
            self.all_streams[admission.kind] += 1
            try:
                yield Caller(
                    admission.login, partial(authority.route, question), partial(authority.report, question, "refused")
                )
            finally:
                self.open_streams[admission.kind] -= 1
