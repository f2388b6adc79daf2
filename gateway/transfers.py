"""Carries out an Order: runs its program on the cluster, and joins that to the request's body and its answer."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager, suppress
from functools import partial

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.web_protocol import RequestPayloadError

from clusters.shell import NotSent
from clusters.ssh.programs import LOST, Message
from clusters.ssh.streams import NoSession, ProgramStream, open_program
from gateway import origins, proxy
from gateway.authority import Refused
from gateway.links import Caller
from gateway.messages import ORDER_HEADER, UPLOAD, Failure, Order, Question
from gateway.proxy import Headers
from gateway.state import Gateway

STALL_SECONDS = 300
# A connection keeps the groups that it began with.
CONNECTION_SECONDS = 300
NOT_PASSED_ON = {b"content-length", b"content-type", ORDER_HEADER.lower().encode()}
STAMP = re.compile(r"[0-9.-]{1,100}")


def is_upload(request: web.BaseRequest) -> bool:
    """Its body is held back until there is an order for it."""
    return bool(UPLOAD.fullmatch(f"{request.method} {request.path}"))


async def carry_out(
    gateway: Gateway, request: web.BaseRequest, order: Order, headers: Headers
) -> web.StreamResponse | Message:
    """Gives a download, which has been sent with the order's `headers`, or a report that needs words."""
    sign_in = request.cookies.get(gateway.config.sign_in_cookie, "")
    question = Question("logins", order.login, sign_in=sign_in, token=origins.bearer_token(request))
    try:
        with _superseding(gateway, order.upload, request):
            async with gateway.transfer_places[order.login]:
                admission = await gateway.authority.admit(question)
                async with gateway.streaming(question, admission) as caller, _started(gateway, caller, order) as remote:
                    return await _Transfer(request, order, headers, remote).run()
    except Failure as failure:
        return {"outcome": "not-sent", "cause": failure.detail}
    except NotSent as error:
        return {"outcome": "not-sent", "cause": str(error)}
    except (Refused, TimeoutError):  # They have been signed out, or suspended.
        proxy.cut_off(request)
        return web.Response(status=403)


@contextmanager
def _superseding(gateway: Gateway, upload: str, request: web.BaseRequest) -> Iterator[None]:
    """A client whose network has failed comes back long before its old connection is found dead."""
    if earlier := gateway.uploading.get(upload):
        proxy.cut_off(earlier)
    if upload:
        gateway.uploading[upload] = request
    try:
        yield
    finally:
        if gateway.uploading.get(upload) is request:
            del gateway.uploading[upload]


@asynccontextmanager
async def _started(gateway: Gateway, caller: Caller, order: Order) -> AsyncIterator[ProgramStream]:
    """A shared connection may have died unnoticed, or have no session left, so a new one is tried too."""
    key = caller.login, order.groups, time.monotonic() // CONNECTION_SECONDS
    for is_last_try in (False, True):
        async with AsyncExitStack() as held:
            connection = await held.enter_async_context(gateway.links.shared(key, caller))
            try:
                remote = await ProgramStream.open(partial(open_program, connection, order.program))
            except NoSession:
                gateway.links.doubt(key)
                if is_last_try:
                    raise
                continue
            yield held.enter_context(closing(remote))
            return


class _Transfer:
    def __init__(self, request: web.BaseRequest, order: Order, headers: Headers, remote: ProgramStream) -> None:
        self._request, self._order, self._headers, self._remote = request, order, headers, remote
        self._download: web.StreamResponse | None = None
        self._feeding: asyncio.Task[None] | None = None
        self._copy = ""
        """Once the whole body has been sent, where it stays while it is being written over a file."""

    async def run(self) -> web.StreamResponse | Message:
        try:
            async with asyncio.timeout(STALL_SECONDS) as self._stall:
                report = await self._follow()
        except (ConnectionError, TimeoutError, KeyError, TypeError, ValueError):
            report = {"outcome": "lost", "cause": LOST, "copy": self._copy}
        finally:
            if self._feeding:
                self._feeding.cancel()
        if self._download is None:
            return report
        if report["outcome"] != "sent":
            proxy.cut_off(self._request)
        return self._download

    async def _follow(self) -> Message:
        while True:
            message, data = await self._remote.hear()
            self._note_progress()
            if "outcome" in message:
                return message
            if self._download is not None:
                await self._download.write(data)
            elif "ready" in message and not self._feeding:
                self._feeding = asyncio.create_task(self._feed(str(message["ready"])))
            elif "file" in message or "zip" in message:
                self._download = self._response_for(message)
                await self._download.prepare(self._request)
                if self._request.method == "HEAD":
                    return {"outcome": "sent"}

    async def _feed(self, copy: str) -> None:
        """A program that refuses the rest closes its channel, and has said why."""
        proxy.invite_body(self._request)
        with suppress(ConnectionError):
            with suppress(HttpProcessingError, RequestPayloadError):
                async for data in self._request.content.iter_any():
                    await self._remote.write(data)
                    self._note_progress()
                self._copy = copy
            await self._remote.end_input()

    def _note_progress(self) -> None:
        if not self._stall.expired():
            self._stall.reschedule(asyncio.get_running_loop().time() + STALL_SECONDS)

    def _response_for(self, start: Message) -> web.StreamResponse:
        """Only figures are taken from the program, which runs in the person's account."""
        response = web.StreamResponse(headers=self._order.headers["zip" if "zip" in start else "file"])
        passed = proxy.without(self._headers, NOT_PASSED_ON)
        response.headers.extend((name.decode(), value.decode(errors="replace")) for name, value in passed)
        if "zip" in start:
            return response
        size, first, end = (int(start[name]) for name in ("size", "first", "end"))
        response.content_length = end - first
        response.headers["Accept-Ranges"] = "bytes"
        if STAMP.fullmatch(start["file"]):
            response.headers["ETag"] = f'"{start["file"]}"'
        if start["is_part"]:
            response.set_status(206)
            response.headers["Content-Range"] = f"bytes {first}-{end - 1}/{size}"
        return response
