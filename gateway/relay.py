"""The gateway's end of a connection to the relay in a job. interactive/scripts/relay.py is the other end."""

import asyncio
import hmac
import secrets
import struct
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial

from clusters.ssh.streams import NoForwarding, SshStream, Unreachable, open_forward
from gateway.links import Caller, Links
from gateway.messages import Admission, Failure, Trouble
from gateway.streams import Stream, read_exactly

NONCE_BYTES = PROOF_BYTES = 32
HANDSHAKE_SECONDS = 10
TO_APP, TO_TERMINAL, JOINED = b"a", b"t", b"y"


@asynccontextmanager
async def joined(links: Links, caller: Caller, admission: Admission, to: bytes = TO_APP) -> AsyncIterator[Stream]:
    """Raises Failure."""
    relay, key = admission.relay, (admission.login, admission.relay)
    assert relay
    async with links.shared(key, caller) as connection:
        try:
            stream = await SshStream.open(partial(open_forward, connection, relay.host, relay.port))
        except NoForwarding:
            links.doubt(key)  # sshd's answer holds for as long as the connection does.
            raise Failure(Trouble.NO_FORWARDING) from None
        except Unreachable as error:
            links.doubt(key)
            raise Failure(Trouble.NO_NODE, str(error)) from None
        with closing(stream):
            try:
                async with asyncio.timeout(HANDSHAKE_SECONDS):
                    await shake_hands(stream, relay.secret, to)
            except (TimeoutError, ConnectionError):
                raise Failure(Trouble.NO_NODE, f"{relay.host}:{relay.port} did not answer.") from None
            yield stream


async def shake_hands(stream: Stream, secret: str, to: bytes) -> None:
    """Each proves that it knows the secret. The relay goes first, since someone else may have taken its port."""
    ours = secrets.token_bytes(NONCE_BYTES)
    await stream.write(ours)
    answer = await read_exactly(stream, NONCE_BYTES + PROOF_BYTES)
    nonces = ours + answer[:NONCE_BYTES]
    if not hmac.compare_digest(answer[NONCE_BYTES:], hmac.digest(secret.encode(), b"relay" + nonces, "sha256")):
        raise Failure(Trouble.NOT_THE_RELAY)
    await stream.write(hmac.digest(secret.encode(), b"gateway" + nonces, "sha256") + to)
    if await read_exactly(stream, 1) != JOINED:
        raise Failure(Trouble.NOT_LISTENING)


class RelayedTerminal:
    """A terminal that the relay holds. What goes to it is framed, so that a new size can be told from keys."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    async def start(self, command: str, columns: int, rows: int) -> None:
        await self.resize(columns, rows)
        await self._send(b"c", command.encode())

    async def read(self, most: int = 65536) -> bytes:
        return await self._stream.read(most)

    async def write(self, data: bytes) -> None:
        await self._send(b"k", data)

    async def resize(self, columns: int, rows: int) -> None:
        await self._send(b"s", struct.pack("!HH", columns, rows))

    async def exit_status(self) -> int | None:
        """It is not told. The end of the job's shell ends the job."""
        return None

    async def _send(self, kind: bytes, data: bytes) -> None:
        await self._stream.write(struct.pack("!cI", kind, len(data)) + data)
