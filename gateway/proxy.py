"""Passes one HTTP request down a stream, and its answer back, a piece at a time.

After an upgrade, bytes pass unread. So no body or WebSocket frame, however large, is ever held whole.
"""

import asyncio
import re
import string
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote

import h11
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.web_protocol import RequestPayloadError

from gateway.streams import CHUNK_BYTES, Stream, until_one_ends

Headers = list[tuple[bytes, bytes]]

HOP_BY_HOP = {b"connection", b"expect", b"keep-alive", b"te", b"trailer", b"transfer-encoding", b"upgrade"}
UPGRADE = [(b"Connection", b"Upgrade"), (b"Upgrade", b"websocket")]
CONTROL_CHARACTER = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")


class NoAnswer(Exception):
    """The other end did not answer in HTTP. The client has been sent nothing."""


class Diverted(Exception):
    """The answer is for the gateway itself. The client has been sent nothing."""

    def __init__(self, headers: Headers, body: bytes) -> None:
        self.headers, self.body = headers, body


@dataclass(frozen=True)
class Substitute:
    """What is asked in the place of a request, whose own body stays unread."""

    method: str
    target: str
    body: bytes = b""


def without(headers: Iterable[tuple[bytes, bytes]], names: set[bytes]) -> Headers:
    return [(name, value) for name, value in headers if name.lower() not in names]


def is_upgrade(request: web.BaseRequest) -> bool:
    return request.headers.get("Upgrade", "").lower() == "websocket" and not request.body_exists


async def forward(
    request: web.BaseRequest,
    upstream: Stream,
    headers: Headers,
    answered_with: Callable[[Headers], Headers] = list,
    on_input: Callable[[], None] = lambda: None,
    *,
    instead: Substitute | None = None,
    diverted_by: str = "",
) -> web.StreamResponse:
    """`answered_with` may change the answer's headers. One that has the header `diverted_by` raises Diverted."""
    http = h11.Connection(h11.CLIENT)
    start = _head_of(request, headers, http, instead)
    sending = asyncio.create_task(_send(request, start, http, upstream, instead))
    try:
        head = await _final_head(http, upstream)
        if diverted_by.lower().encode() in dict(head.headers):
            raise Diverted(_headers_of(head), await _whole_body(http, upstream))
        response = web.StreamResponse(status=head.status_code)
        passed = answered_with(_headers_of(head)) + UPGRADE * (head.status_code == 101)
        response.headers.extend((name.decode(), value.decode(errors="replace")) for name, value in passed)
        if head.status_code == 101:
            await _join(request, response, upstream, http.trailing_data[0], on_input)
        else:
            await _pass_body(request, response, upstream, http)
        return response
    finally:
        sending.cancel()


async def answers(upstream: Stream, host: str) -> bool:
    """Whether it answers a request for its root, other than with an error of its own."""
    http = h11.Connection(h11.CLIENT)
    request = h11.Request(method="GET", target="/", headers=[("Host", host), ("Connection", "close")])
    with suppress(NoAnswer, ConnectionError):
        await upstream.write(http.send(request) + http.send(h11.EndOfMessage()))
        return (await _final_head(http, upstream)).status_code < 500
    return False


def _head_of(request: web.BaseRequest, headers: Headers, http: h11.Connection, instead: Substitute | None) -> bytes:
    headers = without(headers, HOP_BY_HOP) + (UPGRADE if is_upgrade(request) else [(b"Connection", b"close")])
    if instead:
        headers = without(headers, {b"content-length"})
        headers += [(b"Content-Length", b"%d" % len(instead.body))] * bool(instead.body)
    elif request.body_exists and request.content_length is None:
        headers.append((b"Transfer-Encoding", b"chunked"))
    if "Host" not in request.headers:  # As from a load balancer's check in HTTP/1.0.
        headers.append((b"Host", b"localhost"))
    # curl sends an address as it was typed, accents and all.
    method, path = (instead.method, instead.target) if instead else (request.method, request.raw_path)
    target = quote(path, safe=string.punctuation, errors="surrogateescape")
    try:
        return http.send(h11.Request(method=method, target=target, headers=headers))
    except h11.LocalProtocolError as error:
        raise web.HTTPBadRequest(text=str(error)) from None


def _headers_of(head: h11.Response | h11.InformationalResponse) -> Headers:
    """Those that can be passed on. Beside chunks, a length does not count."""
    is_chunked = any(name == b"transfer-encoding" for name, _value in head.headers)
    headers = without(head.headers.raw_items(), HOP_BY_HOP | {b"content-length"} if is_chunked else HOP_BY_HOP)
    return [(name, CONTROL_CHARACTER.sub(b" ", value)) for name, value in headers]


def invite_body(request: web.BaseRequest) -> None:
    if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")


async def _send(
    request: web.BaseRequest, head: bytes, http: h11.Connection, upstream: Stream, instead: Substitute | None
) -> None:
    """Beside the reading, since an answer such as 413 may come before the body has gone."""
    try:
        with suppress(ConnectionError):
            if instead:
                return await upstream.write(head + instead.body)
            await upstream.write(head)
            invite_body(request)
            async for data in request.content.iter_any():
                await upstream.write(http.send(h11.Data(data)))
            if end := http.send(h11.EndOfMessage()):
                await upstream.write(end)
    except (h11.LocalProtocolError, HttpProcessingError, RequestPayloadError):
        cut_off(request)  # The other end would wait for the rest of a malformed body.


async def _next_event(http: h11.Connection, upstream: Stream) -> object:
    while (event := http.next_event()) is h11.NEED_DATA:
        http.receive_data(await upstream.read())
    return event


async def _final_head(http: h11.Connection, upstream: Stream) -> h11.Response | h11.InformationalResponse:
    try:
        while isinstance(head := await _next_event(http, upstream), h11.Response | h11.InformationalResponse):
            if head.status_code == 101 or head.status_code >= 200:
                return head
    except (h11.RemoteProtocolError, ConnectionError) as error:
        raise NoAnswer from error
    raise NoAnswer


async def _whole_body(http: h11.Connection, upstream: Stream) -> bytes:
    body = b""
    try:
        while isinstance(event := await _next_event(http, upstream), h11.Data):
            body += event.data
    except (h11.RemoteProtocolError, ConnectionError) as error:
        raise NoAnswer from error
    return body


async def _pass_body(
    request: web.BaseRequest, response: web.StreamResponse, upstream: Stream, http: h11.Connection
) -> None:
    try:
        await response.prepare(request)
        while request.method != "HEAD" and isinstance(event := await _next_event(http, upstream), h11.Data):
            await response.write(event.data)
    except (h11.RemoteProtocolError, ConnectionError):
        cut_off(request)


def cut_off(request: web.BaseRequest) -> None:
    """An answer that was cut short must not end as a whole one does."""
    if request.transport:
        request.transport.abort()


class _Unparsed:
    """Takes the place of aiohttp's WebSocket parser. Its reader stops the client when it is full."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self.reader = asyncio.StreamReader(CHUNK_BYTES)
        self.reader.set_transport(transport)

    def feed_data(self, data: bytes) -> tuple[bool, bytes]:
        self.reader.feed_data(data)
        return False, b""

    def feed_eof(self) -> None:
        self.reader.feed_eof()


async def _join(
    request: web.BaseRequest, response: web.StreamResponse, upstream: Stream, first: bytes, on_input: Callable[[], None]
) -> None:
    if not request.transport:
        return
    client = _Unparsed(request.transport)
    request.protocol.set_parser(client)  # type: ignore[arg-type]
    response.force_close()

    async def down() -> None:
        await response.prepare(request)
        await response.write(first)
        while data := await upstream.read():
            await response.write(data)

    async def up() -> None:
        while data := await client.reader.read(CHUNK_BYTES):
            on_input()
            await upstream.write(data)

    await until_one_ends(down(), up())
