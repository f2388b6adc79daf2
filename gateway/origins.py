"""Serves a web app at the root of its session's own origin, to its owner alone.

A browser comes from the portal with a ticket, and gets a cookie for this one host in return. A program brings an API
token. The app sees neither.
"""

import re
from functools import partial
from urllib.parse import urlencode
from uuid import UUID

from aiohttp import web

from gateway import proxy, relay
from gateway.authority import Refused
from gateway.messages import ENTER_PATH, Failure, Kind, Question
from gateway.proxy import Headers
from gateway.state import Gateway

COOKIE = "cluster-portal-entry"
OWN_COOKIE = re.compile(rf"\s*(__Host-)?{COOKIE}\s*=".encode(), re.IGNORECASE)
PORTAL_TOKEN = re.compile(rb"bearer\s+cpt_", re.IGNORECASE)
DOMAIN = re.compile(rb";\s*domain\s*=[^;]*", re.IGNORECASE)
LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")
REFUSALS = {
    401: "Open this session from the portal, or send an API token of its owner's.",
    404: "There is no such session, or it is not yours.",
    409: "This session is not running.",
}


async def serve(gateway: Gateway, request: web.BaseRequest, session: str) -> web.StreamResponse:
    origin, portal = gateway.config.apps_url.replace("*", session), gateway.config.portal_url
    is_secure = origin.startswith("https://")
    # With the prefix, a browser lets no other host set it.
    cookie = f"__Host-{COOKIE}" if is_secure else COOKIE
    if _comes_from_elsewhere(request, origin):
        raise web.HTTPForbidden(text="Another site's page may not use this session.")
    try:
        if request.path == ENTER_PATH:
            answer = await gateway.authority.ask("enter/", id=session, ticket=request.query.get("ticket", ""))
            path = request.query.get("next", "")
            response = web.Response(status=303, headers={"Location": path if LOCAL_PATH.fullmatch(path) else "/"})
            response.set_cookie(cookie, answer["entry"], secure=is_secure, httponly=True, samesite="Lax")
            return response
        question = Question("sessions", session, entry=request.cookies.get(cookie, ""), token=bearer_token(request))
        return await _pass_on(gateway, request, question, is_secure)
    except Refused as refusal:
        if not _is_visit(request):
            return web.Response(status=refusal.status, text=REFUSALS[refusal.status])
        if refusal.status == 401 and request.path != ENTER_PATH:
            raise web.HTTPFound(
                f"{portal}/sessions/{UUID(session)}/open/?{urlencode({'next': request.raw_path})}"
            ) from None
        raise web.HTTPFound(f"{portal}/sessions/") from None


def bearer_token(request: web.BaseRequest) -> str:
    """Any other Authorization is the app's own."""
    header = request.headers.get("Authorization", "")
    return header.split()[1] if PORTAL_TOKEN.match(header.encode(errors="replace")) else ""


async def _pass_on(
    gateway: Gateway, request: web.BaseRequest, question: Question, is_secure: bool
) -> web.StreamResponse:
    if not (question.entry or question.token):
        raise Refused(401)
    note_use = partial(gateway.authority.note_use, question)
    note_use()
    admission = await gateway.authority.admit(question)
    if admission.kind != Kind.WEB:
        raise Refused(404)
    headers = [*_for_the_app(request), (b"X-Forwarded-Proto", b"https" if is_secure else b"http")]
    try:
        async with (
            gateway.streaming(question, admission) as caller,
            relay.joined(gateway.links, caller, admission) as app,
        ):
            return await proxy.forward(request, app, headers, _from_the_app, note_use)
    except Failure as failure:
        raise web.HTTPBadGateway(text=f"The app cannot be reached ({failure.trouble}). {failure.detail}") from None
    except proxy.NoAnswer:
        raise web.HTTPBadGateway(text="The app gave no answer. See its log in the portal, under Sessions.") from None
    except TimeoutError:
        proxy.cut_off(request)
        return web.Response(status=403)


def _is_visit(request: web.BaseRequest) -> bool:
    """A whole tab is going there, so no other page can read the answer."""
    return request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"


def _comes_from_elsewhere(request: web.BaseRequest, origin: str) -> bool:
    """Sessions are on one site with each other, so SameSite does not keep their pages apart."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("none", "same-origin") and not _is_visit(request)
    return request.headers.get("Origin", origin) != origin  # A WebSocket says only this.


def _for_the_app(request: web.BaseRequest) -> Headers:
    headers = []
    for name, value in proxy.without(request.raw_headers, {b"x-forwarded-proto"}):
        if name.lower() == b"cookie":
            value = b";".join(part for part in value.split(b";") if not OWN_COOKIE.match(part)).strip()
        if value and not (name.lower() == b"authorization" and PORTAL_TOKEN.match(value)):
            headers.append((name, value))
    return headers


def _from_the_app(headers: Headers) -> Headers:
    """Its headers may not reach past its own host. Clear-Site-Data would sign its owner out of the whole site."""
    # This keeps a page from joining another by setting document.domain.
    kept = [(b"Origin-Agent-Cluster", b"?1")]
    for name, value in proxy.without(headers, {b"clear-site-data", b"origin-agent-cluster"}):
        if name.lower() != b"set-cookie":
            kept.append((name, value))
        elif not OWN_COOKIE.match(value):
            kept.append((name, DOMAIN.sub(b"", value)))
    return kept
