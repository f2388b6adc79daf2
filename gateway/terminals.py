"""Joins a WebSocket to a terminal. Nothing that passes is logged.

Binary messages are keys and output. Text messages are JSON: the client sends {"size": [COLUMNS, ROWS]}, and the
gateway {"state": "open"}, {"state": "ended"} or {"trouble": ..., "detail": ...}. A client that connects with `paced`
also sends {"shown": BYTES}, and gets no more than it can draw, so that Ctrl-C stops a flood at once.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, closing
from functools import partial

from aiohttp import WSMsgType, web

from clusters.shell import NotSent
from clusters.ssh.streams import NoTerminal, SshStream, open_terminal
from gateway import relay
from gateway.links import Caller
from gateway.messages import ELSEWHERE, ENDED, Admission, Failure, Question, Trouble
from gateway.relay import RelayedTerminal
from gateway.state import Gateway
from gateway.streams import until_one_ends

Terminal = SshStream | RelayedTerminal

MOST_UNSHOWN_BYTES = 128 * 1024
PULSE_SECONDS = 15


async def serve(
    gateway: Gateway,
    question: Question,
    admission: Admission,
    caller: Caller,
    socket: web.WebSocketResponse,
    query: Mapping[str, str],
) -> None:
    async with _opened(gateway, admission, caller, _size([query.get("columns"), query.get("rows")])) as terminal:
        pace = _Pace(is_wanted="paced" in query)

        async def show() -> None:
            while data := await terminal.read(MOST_UNSHOWN_BYTES // 4):
                await socket.send_bytes(data)
                await pace.sent(len(data))
            status = await terminal.exit_status()
            if status == ELSEWHERE:
                raise Failure(Trouble.OTHER_LOGIN_NODE)
            if status == ENDED:
                await gateway.authority.report(question, "ended")
                await socket.send_json({"state": "ended"})

        on_keys = partial(gateway.authority.note_use, question)
        await until_one_ends(_pulse(socket), show(), _listen(socket, terminal, pace, on_keys))


@asynccontextmanager
async def _opened(
    gateway: Gateway, admission: Admission, caller: Caller, size: tuple[int, int]
) -> AsyncIterator[Terminal]:
    if admission.relay:
        async with relay.joined(gateway.links, caller, admission, relay.TO_TERMINAL) as stream:
            terminal = RelayedTerminal(stream)
            await terminal.start(admission.command, *size)
            yield terminal
        return
    async with gateway.links.own(caller) as connection:
        try:
            channel = await SshStream.open(partial(open_terminal, connection, admission.command, *size))
        except NoTerminal:
            raise Failure(Trouble.NO_TERMINAL) from None
        except NotSent as error:
            raise Failure(Trouble.NO_LOGIN, str(error)) from None
        with closing(channel):
            yield channel


class _Pace:
    def __init__(self, *, is_wanted: bool) -> None:
        self._is_wanted, self._unshown, self._moved = is_wanted, 0, asyncio.Event()

    async def sent(self, count: int) -> None:
        self._unshown += count
        while self._is_wanted and self._unshown > MOST_UNSHOWN_BYTES:
            self._moved.clear()
            await self._moved.wait()

    def shown(self, count: int) -> None:
        self._unshown -= count
        self._moved.set()


async def _pulse(socket: web.WebSocketResponse) -> None:
    """A page cannot see pings, and without a sign of life it could not tell that its network has gone."""
    while True:
        await socket.send_json({"state": "open"})
        await asyncio.sleep(PULSE_SECONDS)


async def _listen(socket: web.WebSocketResponse, terminal: Terminal, pace: _Pace, on_keys: Callable[[], None]) -> None:
    async for message in socket:
        if message.type is WSMsgType.BINARY:
            on_keys()
            await terminal.write(message.data)
        elif message.type is WSMsgType.TEXT:
            match _parsed(message.data):
                case {"shown": int(count)}:
                    pace.shown(count)
                case {"size": [columns, rows]}:
                    await terminal.resize(*_size([columns, rows]))


def _parsed(text: str) -> object:
    try:
        return json.loads(text[:100])
    except ValueError:
        return None


def _size(asked: list[object]) -> tuple[int, int]:
    columns, rows = (int(text) if text.isdecimal() and len(text) < 4 else 0 for text in map(str, asked))
    return columns or 80, rows or 24
