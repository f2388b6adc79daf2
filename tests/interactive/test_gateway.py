"""The gateway's own plumbing, with no cluster behind it."""

import asyncio
import socket
import threading
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from aiohttp import http_parser, web_protocol

from clusters.ssh import Hop, KeyCredential, LoginRefused, Route
from gateway import links, turns
from gateway.messages import Failure, Trouble
from gateway.streams import UnixStream
from tests.support import eventually


def test_an_early_answer_is_read_although_the_rest_of_the_body_was_refused(tmp_path):
    async def upload(listener):
        with closing(await UnixStream.open(tmp_path / "s")) as stream:
            await stream.write(b"The head")
            with listener.accept()[0] as server:
                server.sendall(b"413")
            with pytest.raises(ConnectionError):
                await stream.write(b"The body")
            return await stream.read()

    with socket.create_server(str(tmp_path / "s"), family=socket.AF_UNIX) as listener:
        assert asyncio.run(upload(listener)) == b"413"


@pytest.fixture
def answered(gateway):
    """What a client gets when the web process says this, after it has read up to `end`."""
    path = gateway.state.config.web_socket
    path.unlink()

    def serve(answer, end):
        with listener.accept()[0] as server:
            request = b""
            while not request.endswith(end) and (more := server.recv(1000)):
                request += more
            if request.endswith(end):
                server.sendall(answer)

    def exchange(answer, *pieces, end=b"\r\n\r\n"):
        threading.Thread(target=serve, args=[answer, end], daemon=True).start()
        with socket.create_connection(("127.0.0.1", gateway.port), 5) as client:
            for piece in pieces or [b"GET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n"]:
                client.sendall(piece)
            return client.makefile("rb").read()

    with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
        yield exchange


def test_odd_answers_pass_whole_and_leave_no_traceback(answered, caplog):
    both = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nwhole\r\n0\r\n\r\n"
    assert b"whole" in answered(both)
    assert answered(b"HTTP/1.1 200 OK\r\nName: a\x01b\r\nContent-Length: 2\r\n\r\nok").endswith(b"ok")
    assert not caplog.text


class Host:
    """Counts the logins that `Links` tries, and the connections that it has not closed."""

    def __init__(self, monkeypatch, *, refuses=False):
        self.refuses, self.logins, self.refusals, self.open = refuses, 0, 0, set()
        self.route = Route(Hop("login", 22, (), "ada", KeyCredential("")))
        self.caller = links.Caller("ada", self.give_route, self.note_refusal)
        monkeypatch.setattr(links, "_log_in", self.log_in)

    async def give_route(self):
        if self.refusals:
            raise Failure(Trouble.NO_LOGIN, "It keeps being refused.")
        return self.route

    async def note_refusal(self):
        self.refusals += 1

    def log_in(self, route):
        self.logins += 1
        if self.refuses:
            raise LoginRefused("No", route.target)
        self.open.add(number := self.logins)
        return SimpleNamespace(close=lambda: self.open.discard(number))


async def use(link):
    async with link:
        pass


def test_a_burst_of_terminals_cannot_get_past_the_limit_on_refused_logins(monkeypatch):
    async def burst():
        await asyncio.gather(*(use(all_links.own(host.caller)) for _ in range(20)), return_exceptions=True)

    host, all_links = Host(monkeypatch, refuses=True), links.Links()
    asyncio.run(burst())
    assert host.logins == 1


def test_nobody_is_logged_in_for_a_client_that_has_left(monkeypatch):
    async def come_and_go():
        tasks = [asyncio.create_task(use(all_links.own(host.caller))) for _ in range(20)]
        await asyncio.sleep(0)
        for task in tasks:
            task.cancel()
        await use(all_links.own(host.caller))

    host, all_links = Host(monkeypatch), links.Links()
    asyncio.run(come_and_go())
    assert host.logins <= 2


def test_tries_at_a_dead_node_leave_no_connections_behind(monkeypatch):
    async def tries():
        for _try in range(20):
            async with all_links.shared("session", host.caller):
                all_links.doubt("session")
        await asyncio.sleep(0.01)

    host, all_links = Host(monkeypatch), links.Links()
    asyncio.run(tries())
    eventually(lambda: not host.open, 3)


def test_a_malformed_body_is_not_waited_for(gateway, monkeypatch):
    monkeypatch.setattr(web_protocol, "HttpRequestParser", http_parser.HttpRequestParserPy)  # As `serve` has it.
    path = gateway.state.config.web_socket
    path.unlink()
    with (
        socket.create_server(str(path), family=socket.AF_UNIX) as listener,
        socket.create_connection(("127.0.0.1", gateway.port), 5) as client,
    ):
        client.sendall(b"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n")
        with listener.accept()[0] as server:
            client.sendall(b"not a length\r\n")
            server.settimeout(5)
            assert not server.makefile("rb").read().endswith(b"0\r\n\r\n")


def test_a_crowd_in_files_waits_in_the_gateway_and_a_slow_reader_keeps_no_turn(gateway):
    def ask(path, person):
        client = held.enter_context(socket.create_connection(("127.0.0.1", gateway.port), 30))
        client.sendall(f"GET {path} HTTP/1.1\r\nHost: a\r\nCookie: sessionid={person}\r\n\r\n".encode())

    def next_request():
        server = held.enter_context(listener.accept()[0])
        return server, server.recv(1000).split()[1]

    (path := gateway.state.config.web_socket).unlink()
    with socket.create_server(str(path), family=socket.AF_UNIX) as listener, ExitStack() as held:
        listener.settimeout(30)
        for person in range(turns.AT_ONCE):
            ask("/files/", person)
        busy = [next_request()[0] for _person in range(turns.AT_ONCE)]
        ask("/api/v1/files/entries/", "late")
        ask("/queue/", "other")
        assert next_request()[1] == b"/queue/"
        busy[0].sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\nOnly the start")
        assert next_request()[1] == b"/api/v1/files/entries/"
