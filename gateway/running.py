"""Starts the gateway's two servers, and stops them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from aiohttp import web

from gateway import server
from gateway.config import Config
from gateway.control import Control
from gateway.state import Gateway

GRACE_SECONDS = 1
BACKLOG = 2048


@asynccontextmanager
async def running(config: Config, host: str, port: int) -> AsyncIterator[Gateway]:
    gateway = Gateway(config)
    # No access log: an address may hold a ticket.
    handler = partial(server.handle, gateway)
    public = web.Server(handler, access_log=None, handler_cancellation=True, auto_decompress=False)
    private = web.Server(Control(gateway).handle, access_log=None)
    runners = [web.ServerRunner(one, shutdown_timeout=GRACE_SECONDS) for one in (public, private)]
    try:
        for runner in runners:
            await runner.setup()
        await web.UnixSite(runners[1], config.control_socket).start()
        await web.TCPSite(runners[0], host, port, backlog=BACKLOG).start()
        yield gateway
    finally:
        await asyncio.gather(*(runner.cleanup() for runner in runners))
        gateway.links.close()
        await gateway.authority.close()
