"""Starts the portal's processes in the foreground: the gateway, the web server, a worker, beat and perhaps Redis."""

import contextlib
import fcntl
import os
import shutil
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.client import HTTPConnection

from django.conf import settings
from django.core.management import CommandError

from portal.data_dir import redis_socket
from portal.process.keeper import Child, Keeper

THREADS = "16"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextlib.contextmanager
def owning_data() -> Iterator[None]:
    """Only one portal may run on a data directory."""
    settings.PORTAL_DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (settings.PORTAL_DATA_DIR / "serve.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CommandError(
                f"A portal is already running on the data in {settings.PORTAL_DATA_DIR}. Stop it first."
            ) from None
        yield


@contextlib.contextmanager
def foreground(host: str, port: int) -> Iterator["Supervisor"]:
    """Own the data directory and check the port. A stop signal unwinds the block, once."""

    def stop(*_: object) -> None:
        ignore_stop_signals()
        raise KeyboardInterrupt

    with owning_data(), contextlib.suppress(KeyboardInterrupt):
        try:
            socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
        except (OSError, OverflowError) as error:
            raise CommandError(f"Cannot listen on {address(host, port)}; choose another --port. {error}") from None
        for number in STOP_SIGNALS:
            signal.signal(number, stop)
        yield Supervisor(host, port, Keeper())


def ignore_stop_signals() -> None:
    """A second Ctrl-C must not cut the clean-up short."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@dataclass(frozen=True)
class Supervisor:
    host: str
    port: int
    keeper: Keeper

    @contextlib.contextmanager
    def running(self, **others: list[str]) -> Iterator[None]:
        """`others` are the commands of more processes, by name."""
        celery = [sys.executable, "-m", "celery", "--quiet", "--skip-checks"]
        try:
            self._make_socket_folder()
            if settings.PORTAL_PRIVATE_REDIS:
                self._start_redis()
            for name, argv in others.items():
                self._start(name, argv, stops_last=True)
            self._start("web", self._gunicorn())
            self._start("gateway", self._gateway())
            self._start(
                "worker", [*celery, "--app=portal.celery", "worker", "--pool=threads", f"--concurrency={THREADS}"]
            )
            self._start("beat", [*celery, "--app=portal.process.beat", "beat", "--scheduler=celery.beat:Scheduler"])
            self.wait_until("the web server", self._web_answers)
            yield
        finally:
            ignore_stop_signals()
            self.keeper.stop()

    def wait_until(self, what: str, ready: Callable[[], bool], seconds: float = 60) -> None:
        deadline = time.monotonic() + seconds
        while not ready():
            if dead := [name for name, child in self.keeper.children.items() if child.has_ended()]:
                raise CommandError(f"The {dead[0]} process ended while starting; its message is above.")
            if time.monotonic() > deadline:
                raise CommandError(f"Gave up waiting for {what}.")
            time.sleep(0.1)

    def _start(self, name: str, argv: list[str], *, stops_last: bool = False) -> None:
        self.keeper.children[name] = Child(argv, stops_last=stops_last)

    def _make_socket_folder(self) -> None:
        folder = settings.PORTAL_GATEWAY.folder
        folder.mkdir(mode=0o700, exist_ok=True)
        if folder.lstat().st_uid != os.geteuid():
            raise CommandError(f"{folder} belongs to someone else. Remove it.")
        self.keeper.folders.append(folder)

    def _start_redis(self) -> None:
        if not shutil.which("redis-server"):
            raise CommandError("redis-server is not installed. Install it, or set REDIS_URL.")
        path = redis_socket(settings.PORTAL_DATA_DIR)
        path.unlink(missing_ok=True)
        # It saves nothing: the database is the record.
        options = ["--port", "0", "--unixsocket", str(path), "--save", "", "--dir", str(path.parent)]
        self._start("redis", ["redis-server", *options, "--logfile", "redis.log"], stops_last=True)
        self.wait_until("Redis", path.exists)

    def _gateway(self) -> list[str]:
        # aiohttp's compiled parser refuses an address with accents in it, which curl sends as it was typed.
        variables = ["AIOHTTP_NO_EXTENSIONS=1"]
        # glibc would give each piece of a download back to the kernel, and fault it in again for the next.
        variables += [f"MALLOC_MMAP_THRESHOLD_={4 * 2**20}", f"MALLOC_TRIM_THRESHOLD_={16 * 2**20}"]
        return ["env", *variables, sys.executable, "-m", "portal.process.gateway", self.host, str(self.port)]

    def _gunicorn(self) -> list[str]:
        return [
            *(sys.executable, "-m", "gunicorn", "portal.wsgi", f"--bind=unix:{settings.PORTAL_GATEWAY.web_socket}"),
            *("--workers=2", f"--threads={THREADS}", "--preload", "--graceful-timeout=2"),
            *("--no-control-socket", "--log-level=warning"),
            "--forwarder-headers=",  # On a Unix socket, it would let any client set SCRIPT_NAME.
        ]

    def _web_answers(self) -> bool:
        with contextlib.suppress(OSError), contextlib.closing(HTTPConnection(self.host, self.port, timeout=10)) as web:
            web.request("GET", "/health/live/", headers={"Host": "localhost"})
            return web.getresponse().status == 200
        return False
