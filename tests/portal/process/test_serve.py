import hmac
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import urlopen

import psutil
import pytest

from accounts.auth.rate_limits import FAILED_SIGN_INS_BY_ADDRESS
from portal.data_dir import redis_socket
from tests.fixtures.ports import free_port
from tests.support import ROOT, eventually, manage

pytestmark = [pytest.mark.slow, pytest.mark.lengthy]


@pytest.fixture
def serve(tmp_path):
    environment = os.environ | {"PORTAL_DATA_DIR": str(tmp_path / "new"), "DJANGO_SETTINGS_MODULE": "portal.settings"}
    argv = [sys.executable, ROOT / "manage.py", "serve", f"--port={free_port()}"]
    with psutil.Popen(argv, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as serve:
        try:
            serve.url = serve.stdout.readline().split()[-1]
            yield serve
        finally:
            if serve.poll() is None:
                serve.terminate()


def check_the_gateway_in_front(serve, data_dir):
    def status(request, source="127.0.0.1"):
        with socket.create_connection(("127.0.0.1", urlsplit(serve.url).port), 30, (source, 0)) as client:
            client.sendall(request.replace("\n", "\r\n").encode())
            return int(client.recv(1000).split()[1])

    key = hmac.new((data_dir / "secret.key").read_bytes().strip(), b"gateway", "sha256").hexdigest()
    for path in ("/.gateway/ping/", "/%2Egateway/ping/", "//.gateway/ping/"):
        assert status(f"POST {path} HTTP/1.1\nHost: localhost\nX-Portal-Gateway-Key: {key}\n\n") == 404
    assert status("GET /health/live/?é HTTP/1.0\n\n") == 200
    assert status("GET /health/live/ HTTP/1.1\nHost: localhost\nSCRIPT_NAME: /x\n\n") == 200
    assert status("POST /api/v1/jobs/ HTTP/1.1\nHost: localhost\nContent-Length: 99000000\n\n") == 413
    assert status("nonsense\n\n") == 400

    form = f"username=a&password=b&csrfmiddlewaretoken={'a' * 32}"
    headers = f"Host: localhost\nCookie: csrftoken={'a' * 32}\nX-Portal-Peer: 192.0.2.1\nContent-Length: {len(form)}"
    status(
        f"POST /sign-in/ HTTP/1.1\n{headers}\nContent-Type: application/x-www-form-urlencoded\n\n{form}", "127.0.0.2"
    )
    with closing(sqlite3.connect(data_dir / "portal.sqlite3")) as database:
        counted = str(database.execute("SELECT * FROM accounts_attempt").fetchall())
    assert FAILED_SIGN_INS_BY_ADDRESS._key("127.0.0.2") in counted


def test_serve_starts_from_nothing_has_no_demo_pages_and_stops_its_processes(serve, tmp_path):
    page = urlopen(serve.url).read().decode()
    assert ("Request an account" in page, "This is a demo" in page) == (True, False)
    assert urlopen(f"{serve.url}/static/portal/base.css").status == 200
    with pytest.raises(HTTPError, match="401"):
        urlopen(f"{serve.url}/api/v1/jobs/")
    check_the_gateway_in_front(serve, tmp_path / "new")
    assert "already running" in manage(tmp_path / "new", "serve", f"--port={free_port()}").stderr

    children = serve.children()
    serve.terminate()
    assert (serve.wait(30), len(children)) == (0, 5)
    assert not any(child.is_running() for child in children)
    assert not redis_socket(tmp_path / "new").parent.exists()


def test_a_process_that_dies_is_started_again_even_after_a_pause_and_ends_with_its_keeper(serve):
    def beats():
        return [child for child in serve.children() if child.status() != "zombie" and "beat" in child.cmdline()]

    [first] = beats()
    time.sleep(0.5)
    serve.suspend()  # As by Ctrl-Z.
    time.sleep(1.5)
    serve.resume()
    first.kill()
    [second] = eventually(lambda: [beat for beat in beats() if beat != first])
    assert not any(file.path.endswith("serve.lock") for file in second.open_files())

    serve.kill()
    eventually(lambda: not second.is_running() or second.status() == "zombie")
    [event] = [json.loads(line) for line in serve.stderr if "starting it again" in line]
    assert event["message"].startswith("The beat process ended with status -9")


def test_a_stop_just_as_it_is_ready_is_not_lost(serve):
    children = serve.children()
    serve.send_signal(signal.SIGINT)
    assert serve.wait(30) == 0
    assert not any(child.is_running() for child in children)
