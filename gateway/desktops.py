"""Joins a WebSocket to the VNC server in a job. The viewer is the portal's own, so it needs no origin of its own."""

from aiohttp import WSMsgType, web

from gateway import relay
from gateway.links import Caller
from gateway.messages import Admission, Question
from gateway.state import Gateway
from gateway.streams import until_one_ends


async def serve(
    gateway: Gateway, question: Question, admission: Admission, caller: Caller, socket: web.WebSocketResponse
) -> None:
    async with relay.joined(gateway.links, caller, admission) as desktop:

        async def show() -> None:
            while data := await desktop.read():
                await socket.send_bytes(data)

        async def listen() -> None:
            async for message in socket:
                if message.type is WSMsgType.BINARY:
                    gateway.authority.note_use(question)
                    await desktop.write(message.data)

        await until_one_ends(show(), listen())
