"""Answers the portal's other processes, on a private Unix socket."""

import asyncio
from contextlib import suppress
from typing import Any

from aiohttp import web
from cachetools import TTLCache

from clusters.ssh import Route
from gateway import proxy, relay
from gateway.authority import Refused, Unavailable
from gateway.links import Caller
from gateway.messages import Admission, Failure, Kind, Trouble, route_from_json
from gateway.state import Gateway
from gateway.streams import read_exactly

# An app may listen long before it serves. The asker is kept waiting only briefly, and asks again.
PROBE_SECONDS = 30
ANSWER_WITHIN_SECONDS = 0.3
# After these, the next try takes a new SSH login, so it waits.
COSTLY_TROUBLES = (Trouble.NO_LOGIN, Trouble.NO_FORWARDING, Trouble.NO_NODE)
RETRY_SECONDS = 5


class Control:
    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        self._probes: TTLCache[Admission, asyncio.Task[dict[str, Any]]] = TTLCache(10_000, 2 * PROBE_SECONDS)
        self._resting: TTLCache[Admission, None] = TTLCache(10_000, RETRY_SECONDS)

    async def handle(self, request: web.BaseRequest) -> web.Response:
        answer = {"/status": self._status, "/probe": self._probe}[request.path]
        return web.json_response(await answer(await request.json()))

    async def _status(self, asked: dict[str, Any]) -> dict[str, Any]:
        gateway = self.gateway
        status: dict[str, Any] = {"open": gateway.open_streams, "all": gateway.all_streams}
        if asked.get("round_trip"):
            with suppress(Refused, Unavailable):
                status |= await gateway.authority.ask("ping/")
        return status | {"portal_url": gateway.config.portal_url, "apps_url": gateway.config.apps_url}

    async def _probe(self, asked: dict[str, Any]) -> dict[str, Any]:
        """Whether a session's app answers, by the way that its owner would come."""
        admission = Admission.from_json(asked["admission"])
        if admission in self._resting:
            return {"is_pending": True}
        if not (probe := self._probes.get(admission)):
            trial = self._try(admission, route_from_json(asked["route"]), asked["host"])
            probe = self._probes[admission] = asyncio.create_task(trial)
            await asyncio.wait([probe], timeout=ANSWER_WITHIN_SECONDS)
        if not probe.done():
            return {"is_pending": True}
        self._probes.pop(admission, None)
        if probe.result().get("trouble") in COSTLY_TROUBLES:
            self._resting[admission] = None
        return probe.result()

    async def _try(self, admission: Admission, route: Route, host: str) -> dict[str, Any]:
        outcome: dict[str, Any] = {}

        async def give_route() -> Route:
            return route

        async def note_refusal() -> None:
            outcome["was_refused"] = True

        caller = Caller(admission.login, give_route, note_refusal)
        to = relay.TO_TERMINAL if admission.kind == Kind.TERMINAL else relay.TO_APP
        try:
            async with asyncio.timeout(PROBE_SECONDS), relay.joined(self.gateway.links, caller, admission, to) as app:
                if admission.kind == Kind.WEB:
                    return {"answers": await proxy.answers(app, host)}
                return {"answers": admission.kind == Kind.TERMINAL or await read_exactly(app, 4) == b"RFB "}
        except Failure as failure:
            return outcome | {"trouble": failure.trouble, "detail": failure.detail}
        except (TimeoutError, ConnectionError):
            return {"trouble": Trouble.NOT_LISTENING}
