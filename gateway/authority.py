"""Asks the web process who may use a stream, and goes on asking while it lasts."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict
from typing import Any

import aiohttp
from cachetools import TTLCache

from clusters.ssh import Route
from gateway.config import Config
from gateway.messages import KEY_HEADER, PRIVATE_PATH, Admission, Failure, Question, Trouble, route_from_json

ASK_SECONDS = 15
# A yes is used again for so long. A stream that has had no new one for LEASE_SECONDS is closed.
FRESH_SECONDS = 8
RENEW_SECONDS = 4
LEASE_SECONDS = 28


class Refused(Exception):
    """401 for a missing or spent credential, 404 for someone else's, and 409 for what is not running."""

    def __init__(self, status: int) -> None:
        self.status = status


class Unavailable(Exception):
    """The web process gave no answer."""


class Authority:
    def __init__(self, config: Config) -> None:
        self._web = aiohttp.ClientSession(
            f"http://localhost{PRIVATE_PATH}",
            connector=aiohttp.UnixConnector(str(config.web_socket), force_close=True, limit=8),
            headers={KEY_HEADER: config.key},
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(ASK_SECONDS),
        )
        self._answers: TTLCache[Question, tuple[float, asyncio.Task[Admission]]] = TTLCache(10_000, FRESH_SECONDS)
        self._used: TTLCache[Question, None] = TTLCache(10_000, LEASE_SECONDS)

    async def admit(self, question: Question) -> Admission:
        return (await self._answer(question))[1]

    def note_use(self, question: Question) -> None:
        """The next question says so, which keeps the terminal or session from counting as idle."""
        self._used[question] = None

    def tell_of_last_use(self, question: Question) -> None:
        """For a stream that has ended, after which no further question would."""
        if question in self._used:
            self._begin_asking(question)

    @asynccontextmanager
    async def lease(self, question: Question, admission: Admission) -> AsyncIterator[None]:
        """Ends the block with TimeoutError once this admission has been withdrawn, or cannot be confirmed."""

        async def renew() -> None:
            with suppress(Refused):
                while True:
                    with suppress(Unavailable):
                        asked_at, answer = await self._answer(question)
                        if answer != admission or lease.expired():
                            break
                        lease.reschedule(asked_at + LEASE_SECONDS)
                    await asyncio.sleep(RENEW_SECONDS)
            if not lease.expired():
                lease.reschedule(0)

        async with asyncio.timeout(LEASE_SECONDS - FRESH_SECONDS) as lease:
            renewing = asyncio.create_task(renew())
            try:
                yield
            finally:
                renewing.cancel()

    async def route(self, question: Question) -> Route:
        answer = await self.ask("route/", question=asdict(question))
        if "refusal" in answer:
            raise Failure(Trouble.NO_LOGIN, answer["refusal"])
        return route_from_json(answer["route"])

    async def report(self, question: Question, event: str) -> None:
        with suppress(Refused, Unavailable):
            await self.ask("report/", question=asdict(question), event=event)

    async def ask(self, path: str, **fields: Any) -> dict[str, Any]:
        try:
            async with self._web.post(path, json=fields) as response:
                if response.status in (401, 404, 409):
                    raise Refused(response.status)
                response.raise_for_status()
                return dict(await response.json())
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable from error

    async def close(self) -> None:
        await self._web.close()

    async def _answer(self, question: Question) -> tuple[float, Admission]:
        """With the time of asking. The many requests of one page share one question."""
        asked_at, asking = self._answers.get(question) or self._begin_asking(question)
        return asked_at, await asyncio.shield(asking)

    def _begin_asking(self, question: Question) -> tuple[float, asyncio.Task[Admission]]:
        asking = asyncio.create_task(self._ask_anew(question))
        asking.add_done_callback(lambda task: task.cancelled() or task.exception())
        shared = self._answers[question] = time.monotonic(), asking
        return shared

    async def _ask_anew(self, question: Question) -> Admission:
        was_used = question in self._used
        self._used.pop(question, None)
        try:
            return Admission.from_json(await self.ask("admit/", question=asdict(question), was_used=was_used))
        except (Refused, Unavailable):
            self._answers.pop(question, None)
            raise
