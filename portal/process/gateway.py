"""The gateway's process. It reads the portal's settings, but loads no part of Django."""

import asyncio
import logging.config
import os
import resource
import signal
import sys

from gateway.running import running
from portal import settings


async def main(host: str, port: int) -> None:
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    async with running(settings.PORTAL_GATEWAY, host, port):
        await stop.wait()


if __name__ == "__main__":
    logging.config.dictConfig(settings.LOGGING)
    # Each stream takes two descriptors, and the usual limit is 1,024.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    asyncio.run(main(sys.argv[1], int(sys.argv[2])))
    os._exit(0)  # A thread may be waiting for a host that has gone.
