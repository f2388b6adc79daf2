"""Times an app's download, a keystroke's echo, the cost of 100 terminals, and how soon Open appears.

Usage, as root: .venv/bin/python -m benchmarks.gateway
"""

import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Any
from uuid import uuid4

import websocket
from playwright.sync_api import sync_playwright

from benchmarks.installation import Daemon, Installation, installed
from benchmarks.submission import ssh_command
from benchmarks.timing import timed, wait_for
from gateway import client
from tests.fixtures import sample_app
from tests.fixtures.ports import free_port
from tests.fixtures.running_demo import launch_chromium

PERSON = "sample0"
MEGABYTES, ROUNDS, KEYS, TERMINALS = 200, 9, 300, 100
CURL = ["curl", "--silent", "--fail", "--output", os.devnull]


def offer_the_sample_app() -> None:
    from portal.site_file import load_site

    app = sample_app.as_a_sites_app("sample")
    late = app | {"name": "late", "command": f"until [ -e go ]; do sleep 0.01; done; rm go\n{app['command']}"}
    jobs = {"apps": [app, late], "terminals_per_person": TERMINALS + 1, "sessions_per_person": 9}
    load_site({"clusters": [{"slug": "sandbox", "jobs": jobs}]})


def start(site: Installation, app: str) -> dict[str, Any]:
    return dict(site.api(PERSON, "sessions/", {"cluster": "sandbox", "app": app, "minutes": 30})[1])


def reaches(site: Installation, session: dict[str, Any], state: str) -> None:
    wait_for(lambda: site.api(PERSON, f"sessions/{session['id']}/")[1]["state"] == state, pause=0.2)


def downloads(site: Installation, cleanup: ExitStack) -> None:
    """The same app behind each. JupyterHub's proxy comes from npm."""
    subprocess.run(["npm", "install", "--silent", "--prefix", site.folder, "configurable-http-proxy@5"], check=True)
    app, tunnel, proxy = free_port(), free_port(), free_port()
    ssh, *destination = ssh_command(site)
    for argv in (
        [sys.executable, sample_app.__file__, str(app)],
        [ssh, "-N", "-c", "aes128-gcm@openssh.com", "-L", f"{tunnel}:127.0.0.1:{app}", *destination],
        [
            *(f"{site.folder}/node_modules/.bin/configurable-http-proxy", "--ip=127.0.0.1", f"--port={proxy}"),
            *(f"--api-port={free_port()}", f"--default-target=http://127.0.0.1:{tunnel}"),
        ],
    ):
        (daemon := Daemon(site.folder / "peers.log", *argv)).start()
        cleanup.callback(daemon.stop)
    reaches(site, session := start(site, "sample"), "ready")
    path, token = f"megabytes/{MEGABYTES}", f"Authorization: Bearer {site.tokens[PERSON]}"
    ours, theirs = [*CURL, "-H", token, session["url"] + path], [*CURL, f"http://127.0.0.1:{proxy}/{path}"]
    wait_for(lambda: subprocess.run(theirs).returncode == 0)
    rounds = [[timed(partial(subprocess.check_call, argv)) for argv in (ours, theirs)] for _ in range(ROUNDS)]
    rate, peers = (MEGABYTES / statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"A download: {rate:.0f} MiB/s; configurable-http-proxy and ssh -L {peers:.0f} MiB/s ({rate / peers:.2f}x)")


def terminal(site: Installation) -> websocket.WebSocket:
    from clusters.models import Login
    from interactive.terminals import open_terminal

    login = Login.objects.get(name=PERSON)
    opened = open_terminal(login.user, login.cluster, key=str(uuid4()))
    address = f"ws://127.0.0.1:{site.machines[0].port}{opened.get_absolute_url()}stream/"
    connection = websocket.create_connection(address, 30, header=[f"Authorization: Bearer {site.tokens[PERSON]}"])
    read_until(lambda: connection.recv_data()[1], PERSON.encode())
    return connection


def read_until(read: Callable[[], bytes], words: bytes) -> None:
    while words not in read():
        pass


def echoes(site: Installation) -> None:
    """In bash, key by key and in turns, with a pause as in typing."""
    ssh, *destination = ssh_command(site)
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with closing(terminal(site)) as ours, subprocess.Popen([ssh, "-tt", *destination], **pipes) as theirs:
        assert theirs.stdin
        assert theirs.stdout
        ways: list[tuple[Callable[[bytes], object], Callable[[], bytes]]] = [
            (ours.send_binary, lambda: ours.recv_data()[1]),
            (theirs.stdin.write, partial(theirs.stdout.read, 65536)),
        ]
        read_until(ways[1][1], b"$ ")
        times: list[list[float]] = [[], []]
        for _key in range(KEYS):
            for (send, read), own in zip(ways, times, strict=True):
                time.sleep(0.03)
                began = time.perf_counter()
                send(b"z")
                read_until(read, b"z")
                own.append(time.perf_counter() - began)
        theirs.terminate()
    echo, over_ssh = (statistics.median(own) * 1000 for own in times)
    print(f"A key's echo: {echo:.2f} ms; ssh -tt {over_ssh:.2f} ms ({echo / over_ssh:.2f}x)")


def many_terminals(site: Installation) -> None:
    machine, cookie = site.machines[0], f"sessionid={site.session_of(PERSON)}"

    def look() -> tuple[float, float]:
        """The megabytes of all the portal's processes, and the milliseconds of a page."""
        times = []
        for _view in range(400):
            time.sleep(0.05)
            times.append(timed(lambda: machine.ask("GET", "/queue/", Cookie=cookie)))
        page = statistics.median(times) * 1000
        return sum(child.memory_full_info().pss for child in machine.process.children(recursive=True)) / 10**6, page

    before = look()
    with ExitStack() as all_open:
        for _terminal in range(TERMINALS):
            all_open.enter_context(closing(connection := terminal(site)))
            keep_alive(connection)
        memory, page = look()
        assert all_connected(site)
    print(f"{TERMINALS} terminals add {memory - before[0]:.0f} MB")
    print(f"A page beside them: {page:.1f} ms; alone {before[1]:.1f} ms ({page / before[1]:.2f}x)")


def keep_alive(connection: websocket.WebSocket) -> None:
    """Reading answers the gateway's pings, as a browser does."""

    def read() -> None:
        with suppress(websocket.WebSocketException, OSError):
            while True:
                connection.recv_data()

    connection.settimeout(None)
    threading.Thread(target=read, daemon=True).start()


def all_connected(site: Installation) -> bool:
    from django.conf import settings

    return bool(client.ask(settings.PORTAL_GATEWAY.control_socket, "/status")["open"]["terminal"] == TERMINALS)


def openings(site: Installation) -> None:
    """From the moment that the app is let go. The pauses vary, to miss the polls' rhythm."""
    url, delays, cookie = f"http://127.0.0.1:{site.machines[0].port}", [], site.session_of(PERSON)
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page()
        page.context.add_cookies([{"name": "sessionid", "value": cookie, "url": url}])
        for number in range(ROUNDS):
            session = start(site, "late")
            page.goto(f"{url}/sessions/{session['id']}/")
            reaches(site, session, "starting")
            time.sleep(2 + number * 0.13)
            site.sandbox.run(PERSON, "touch", "go")
            delays.append(timed(lambda: page.wait_for_function("() => document.querySelector('.good')", polling=20)))
            site.api(PERSON, f"sessions/{session['id']}/end/", {})
    print(f"From an app listening to Open: median {statistics.median(delays):.1f} s, worst {max(delays):.1f} s")


def main() -> None:
    with installed(people=1) as site:
        offer_the_sample_app()
        with ExitStack() as cleanup:
            downloads(site, cleanup)
        echoes(site)
        openings(site)
        many_terminals(site)


if __name__ == "__main__":
    main()
