"""Sorts the requests that come to the portal's port."""

import asyncio
import json
import re
from contextlib import closing, suppress
from urllib.parse import urlsplit

from aiohttp import web

from gateway import desktops, origins, proxy, terminals, transfers
from gateway.authority import Refused, Unavailable
from gateway.messages import (
    ENDED_PATH,
    KEY_HEADER,
    LENGTH_HEADER,
    ORDER_HEADER,
    PEER_HEADER,
    PING_PATH,
    PONG,
    PRIVATE_PATH,
    Failure,
    Kind,
    Order,
    Question,
)
from gateway.state import Gateway
from gateway.streams import UnixStream

STREAM_PATH = re.compile(r"/(terminals|sessions)/([0-9a-f-]{32,36})/stream/")
MOST_MESSAGE_BYTES = 1024 * 1024
HEARTBEAT_SECONDS = 30
START_SECONDS = 30
OWN_HEADERS = {name.lower().encode() for name in (KEY_HEADER, PEER_HEADER, LENGTH_HEADER)}
UNAVAILABLE = "The portal is not answering. Try again in a moment."


async def handle(gateway: Gateway, request: web.BaseRequest) -> web.StreamResponse:
    try:
        if request.path == PING_PATH:
            return await _pong(request)
        if session := gateway.config.session_at(request.headers.get("Host", "")):
            return await origins.serve(gateway, request, session)
        if stream := STREAM_PATH.fullmatch(request.path):
            return await _stream(gateway, request, *stream.groups())
        if request.path.startswith(PRIVATE_PATH):
            raise web.HTTPNotFound
        return await _page_or_transfer(gateway, request)
    except Unavailable:
        raise web.HTTPServiceUnavailable(text=UNAVAILABLE) from None


async def _page_or_transfer(gateway: Gateway, request: web.BaseRequest) -> web.StreamResponse:
    try:
        return await _page(gateway, request)
    except proxy.Diverted as answer:
        order, headers = Order(**json.loads(answer.body)), answer.headers
    outcome = await transfers.carry_out(gateway, request, order, headers)
    if isinstance(outcome, web.StreamResponse):
        return outcome
    ended = proxy.Substitute("POST", ENDED_PATH, json.dumps({"memo": order.memo, "report": outcome}).encode())
    return await _to_the_web_process(gateway, request, {KEY_HEADER: gateway.config.key}, ended)


async def _page(gateway: Gateway, request: web.BaseRequest) -> web.StreamResponse:
    """Raises Diverted, with an order."""
    if transfers.is_upload(request):
        length = {LENGTH_HEADER: request.headers.get("Content-Length", "")}
        return await _to_the_web_process(gateway, request, length, proxy.Substitute(request.method, request.raw_path))
    try:
        return await _to_the_web_process(gateway, request)
    except proxy.Diverted:
        if request.method != "HEAD":
            raise
    # An order is a body, which the answer to HEAD has none of.
    return await _to_the_web_process(gateway, request, instead=proxy.Substitute("GET", request.raw_path))


async def _to_the_web_process(
    gateway: Gateway,
    request: web.BaseRequest,
    added: dict[str, str] | None = None,
    instead: proxy.Substitute | None = None,
) -> web.StreamResponse:
    own = {PEER_HEADER: request.remote or "", **(added or {})}
    headers = proxy.without(request.raw_headers, OWN_HEADERS) + [(name.encode(), own[name].encode()) for name in own]
    credential = origins.bearer_token(request) or request.cookies.get(gateway.config.sign_in_cookie, "")

    def answered(headers: proxy.Headers) -> proxy.Headers:
        end_turn()
        return headers

    try:
        async with gateway.turns.take(request, credential) as end_turn:
            with closing(await _web_process(gateway)) as upstream:
                return await proxy.forward(
                    request, upstream, headers, answered, instead=instead, diverted_by=ORDER_HEADER
                )
    except (OSError, proxy.NoAnswer):
        raise web.HTTPBadGateway(text=UNAVAILABLE) from None


async def _web_process(gateway: Gateway) -> UnixStream:
    """While it starts, a request waits. Raises OSError, of which TimeoutError is one."""
    async with asyncio.timeout(START_SECONDS):
        while True:
            with suppress(FileNotFoundError, ConnectionRefusedError):
                return await UnixStream.open(gateway.config.web_socket)
            await asyncio.sleep(0.1)


async def _stream(gateway: Gateway, request: web.BaseRequest, table: str, pk: str) -> web.StreamResponse:
    """A terminal or a desktop, for one of the portal's own pages or for a program with a token."""
    token = origins.bearer_token(request)
    if not (token or _is_from_the_portal(gateway, request)):
        raise web.HTTPForbidden(text="Only the portal's own pages may open this.")
    question = Question(table, pk, sign_in=request.cookies.get(gateway.config.sign_in_cookie, ""), token=token)
    socket = web.WebSocketResponse(compress=False, max_msg_size=MOST_MESSAGE_BYTES, heartbeat=HEARTBEAT_SECONDS)
    try:
        admission = await gateway.authority.admit(question)
    except Refused as refusal:
        return web.Response(status=refusal.status)
    if admission.kind == Kind.WEB:
        raise web.HTTPNotFound
    await socket.prepare(request)
    with suppress(Refused, Unavailable, ConnectionError):
        try:
            async with gateway.streaming(question, admission) as caller:
                if admission.kind == Kind.DESKTOP:
                    await desktops.serve(gateway, question, admission, caller, socket)
                else:
                    await terminals.serve(gateway, question, admission, caller, socket, request.query)
        except Failure as failure:
            await socket.send_json({"trouble": failure.trouble, "detail": failure.detail})
        except TimeoutError:
            proxy.cut_off(request)  # A client that does not read would never take a goodbye.
        finally:
            gateway.authority.tell_of_last_use(question)
    return socket


def _is_from_the_portal(gateway: Gateway, request: web.BaseRequest) -> bool:
    """A browser sends its cookies with any page's WebSocket. As for Django's forms, the host that was asked counts."""
    origin, portal = request.headers.get("Origin", ""), gateway.config.portal_url
    return origin in (portal, f"{urlsplit(portal).scheme}://{request.host}")


async def _pong(request: web.BaseRequest) -> web.StreamResponse:
    """For `doctor`, which tries each public name."""
    if not proxy.is_upgrade(request):
        return web.Response(text=PONG)
    socket = web.WebSocketResponse()
    await socket.prepare(request)
    await socket.send_str(PONG)
    return socket
