"""The gateway and a web server in this process, and clients for them."""

import asyncio
import json
import re
import socket
import tempfile
import threading
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests
import websocket
from django.core.handlers.wsgi import WSGIHandler
from django.core.servers.basehttp import ThreadedWSGIServer
from django.test import Client
from django.test.testcases import QuietWSGIRequestHandler

from accounts.auth import tokens
from gateway import authority
from gateway.running import running
from tests.fixtures.ports import free_port
from tests.support import eventually

ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|[()].|[=>])")


class UnixWSGIServer(ThreadedWSGIServer):
    address_family = socket.AF_UNIX
    server_name, server_port = "localhost", 80

    def server_bind(self):
        self.socket.bind(self.server_address)
        self.setup_environ()

    def get_request(self):
        return self.socket.accept()[0], ("", 0)


class Screen:
    """All that a terminal has printed."""

    def __init__(self, connection):
        self.connection, self.output, self.messages, self.is_closed = connection, b"", [], False
        connection.settimeout(0.1)

    @property
    def text(self):
        with suppress(websocket.WebSocketTimeoutException):
            while not self.is_closed:
                self._receive()
        return ESCAPES.sub("", self.output.decode(errors="replace"))

    def _receive(self):
        try:
            message = self.connection.recv()
        except (websocket.WebSocketConnectionClosedException, ConnectionError):
            message = ""
        if isinstance(message, bytes):
            self.output += message
        elif message:
            self.messages.append(json.loads(message))
        else:
            self.is_closed = True

    def shows(self, words):
        try:
            return eventually(lambda: words in self.text, 60, 0)
        except AssertionError:
            pytest.fail(f"{words!r} is not in {self.text[-1000:]!r} {self.messages}")

    def type(self, keys):
        self.connection.send_binary(keys.encode())

    def run(self, command, shows):
        eventually(lambda: re.search(r"[$>%#] ", self.text), 60, 0)
        self.type(f"{command}\r")
        return self.shows(shows)

    def closes(self):
        return eventually(lambda: self.text is not None and self.is_closed, 60, 0)

    @property
    def trouble(self):
        self.closes()
        return self.messages[-1].get("trouble")


class RunningGateway:
    def __init__(self, port):
        self.port, self.url, self._connections = port, f"http://127.0.0.1:{port}", []

    def sign_in(self, user):
        client = Client()
        client.force_login(user)
        return client

    def connect(self, target, client=None, *, token="", origin=None, query=""):
        headers = [f"Authorization: Bearer {token}"] * bool(token)
        cookie = f"sessionid={client.session.session_key}" if client else None
        address = f"ws://127.0.0.1:{self.port}{target.get_absolute_url()}stream/{query}"
        self._connections.append(
            websocket.create_connection(address, 30, header=headers, cookie=cookie, origin=origin or self.url)
        )
        return Screen(self._connections[-1])

    def refusal(self, target, client=None, **options):
        with pytest.raises(websocket.WebSocketBadStatusException) as refused:
            self.connect(target, client, **options)
        return refused.value.status_code

    def ask(self, url, method="GET", headers=None, **options):
        """At an app's origin, whose name only browsers can look up."""
        parts = urlsplit(url)
        address, headers = self.url + url.partition(parts.netloc)[2], {"Host": parts.netloc} | (headers or {})
        return requests.request(method, address, headers=headers, allow_redirects=False, timeout=60, **options)

    def enter(self, session, client):
        """The headers of a browser that has chosen Open."""
        ticket = client.get(f"{session.get_absolute_url()}open/").url
        return {"Cookie": self.ask(ticket).headers["Set-Cookie"].partition(";")[0]}

    def token_of(self, user):
        return {"Authorization": f"Bearer {tokens.create_token(user, 'app')}"}

    def as_owner(self, session):
        return self.token_of(session.job.login.user)

    def hang_up(self):
        for connection in self._connections:
            connection.shutdown()


@pytest.fixture
def gateway(transactional_db, settings, monkeypatch):
    """It asks again many times a second. tests/browser has it at its own pace."""
    monkeypatch.setattr(authority, "FRESH_SECONDS", 0.01)
    monkeypatch.setattr(authority, "RENEW_SECONDS", 0.5)
    gateway, loop, stack = RunningGateway(free_port()), asyncio.new_event_loop(), AsyncExitStack()
    settings.PORTAL_URL, settings.PORTAL_APPS_URL = gateway.url, f"http://*.localhost:{gateway.port}"
    with tempfile.TemporaryDirectory() as folder:
        config = settings.PORTAL_GATEWAY = replace(
            settings.PORTAL_GATEWAY, folder=Path(folder), portal_url=gateway.url, apps_url=settings.PORTAL_APPS_URL
        )
        gateway.web = UnixWSGIServer(str(config.web_socket), QuietWSGIRequestHandler)
        gateway.web.set_app(WSGIHandler())
        threading.Thread(target=gateway.web.serve_forever, args=[0.05], daemon=True).start()
        gateway.state = loop.run_until_complete(stack.enter_async_context(running(config, "127.0.0.1", gateway.port)))
        (thread := threading.Thread(target=loop.run_forever, daemon=True)).start()
        yield gateway
        gateway.hang_up()
        asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result(30)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        gateway.web.shutdown()
        gateway.web.server_close()
