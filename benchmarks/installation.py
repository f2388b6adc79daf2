"""A portal as a site runs it, with a sandbox, a mail server and sample people. It needs root."""

import base64
import http.client
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import django
import psutil
from django.contrib.auth import get_user_model
from django.test import Client

from benchmarks.timing import wait_for
from portal.data_dir import redis_socket
from portal.sandbox import Sandbox
from tests.fixtures.ports import free_port
from tests.fixtures.postgresql import PostgreSQL

# A word in the command of each of the processes that `serve` runs.
PARTS = {
    "gateway": "portal.process.gateway",
    "web": "gunicorn",
    "worker": "worker",
    "beat": "beat",
    "redis": "redis-server",
}


class Daemon:
    def __init__(self, log: Path, *argv: str, **settings: str) -> None:
        self.log, self.argv, self.settings = log, argv, settings

    def start(self) -> None:
        with self.log.open("a") as log:
            self.process = psutil.Popen(self.argv, env=os.environ | self.settings, stdout=log, stderr=log)

    def stop(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self.process.terminate()
        self.process.wait(60)


class Machine(Daemon):
    """One `serve`, with a data directory of its own."""

    def __init__(self, data_dir: Path) -> None:
        self.port = free_port()
        argv = [sys.executable, "-m", "django", "serve", f"--port={self.port}"]
        super().__init__(
            data_dir.with_suffix(".log"), *argv, PORTAL_DATA_DIR=str(data_dir), DJANGO_SETTINGS_MODULE="portal.settings"
        )

    def part(self, name: str) -> list[psutil.Process]:
        """The process, and then its children. None while it is being started again."""
        for child in self.process.children():
            with suppress(psutil.NoSuchProcess):
                if PARTS[name] in " ".join(child.cmdline()).split():
                    return [child, *child.children()]
        return []

    def ask(self, method: str, path: str, body: object = None, **headers: str) -> tuple[int, bytes]:
        """The status is 0 where there was no answer."""
        headers["Content-Type"] = "application/json"
        with (
            suppress(OSError, http.client.HTTPException),
            closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection,
        ):
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, response.read()
        return 0, b""

    def is_ready(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"The portal has ended:\n{self.log.read_text()}")
        return self.ask("GET", "/health/ready/")[0] == 200


class Installation:
    """One machine has SQLite and its own Redis. Several share PostgreSQL, Redis and the two secrets, and no more."""

    def __init__(self, folder: Path, machines: int) -> None:
        self.folder, self.smtp_port = folder, free_port()
        self.machines = [Machine(folder / f"machine{number}") for number in range(machines)]
        self.sandbox = Sandbox(folder)
        self.redis_socket = folder / "redis.sock" if machines > 1 else redis_socket(folder / "machine0")
        options = ["--port", "0", "--unixsocket", str(self.redis_socket), "--save", ""]
        self.shared_redis = Daemon(folder / "redis.log", "redis-server", *options) if machines > 1 else None
        self.postgresql: PostgreSQL | None = None
        self.mail_server = Daemon(
            folder / "mail.log",
            *(sys.executable, "-m", "aiosmtpd", "--nosetuid", f"--listen=127.0.0.1:{self.smtp_port}"),
            *("--class=aiosmtpd.handlers.Mailbox", str(folder / "mail")),
        )
        self.tokens: dict[str, str] = {}
        self.people: list[str] = []

    def start(self, people: int, cleanup: ExitStack) -> None:
        os.environ.update(
            DJANGO_SETTINGS_MODULE="portal.settings",
            PORTAL_DATA_DIR=str(self.folder / "machine0"),
            EMAIL_URL=f"smtp://127.0.0.1:{self.smtp_port}",
            PORTAL_API_PER_MINUTE="1000000",
        )
        if self.shared_redis:
            self.postgresql = PostgreSQL()
            cleanup.callback(self.postgresql.remove)
            os.environ.update(
                DATABASE_URL=self.postgresql.new_database(),
                REDIS_URL=f"redis+socket://{self.redis_socket}",
                PORTAL_SECRET_KEY=secrets.token_hex(32),
                PORTAL_ENCRYPTION_KEY=base64.b64encode(secrets.token_bytes(32)).decode(),
            )
        cleanup.callback(self.sandbox.wipe)
        for daemon in filter(None, [self.mail_server, self.shared_redis, *self.machines]):
            daemon.start()
            cleanup.callback(daemon.stop)
        self.sandbox.up()
        for machine in self.machines:
            wait_for(machine.is_ready, 180, 0.2)

        django.setup()
        from benchmarks import population

        self.people = [f"sample{number}" for number in range(people)]
        self.tokens = population.admit(self.sandbox, self.people)
        wait_for(population.is_ready, 300, 0.2)

    def api(self, who: str, path: str, body: object = None, **headers: str) -> tuple[int, Any]:
        """Asks again until a machine answers, as a careful script does. With a body, it is a POST."""

        def answer() -> tuple[int, Any] | None:
            machine, method = secrets.choice(self.machines), "GET" if body is None else "POST"
            status, text = machine.ask(method, f"/api/v1/{path}", body, **headers)
            return (status, json.loads(text)) if 0 < status < 500 else None

        headers["Authorization"] = f"Bearer {self.tokens[who]}"
        return wait_for(answer, 300, 0.3)

    def submit(self, who: str, *lines: str, cluster: str = "sandbox") -> str:
        job = {"cluster": cluster, "script": "\n".join(["#!/bin/bash", *lines, ""])}
        status, answer = self.api(who, "jobs/", job, **{"Idempotency-Key": secrets.token_hex()})
        if status != 202:
            raise RuntimeError(f"A job was answered with {status}: {answer}")
        return str(answer["id"])

    def has(self, who: str, job_id: str, **wanted: object) -> bool:
        return bool(wanted.items() <= self.api(who, f"jobs/{job_id}/")[1].items())

    def session_of(self, who: str) -> str:
        """The value of the cookie `sessionid`."""
        client = Client()
        client.force_login(get_user_model().objects.get(username=who))
        return client.cookies["sessionid"].value

    def cut_ssh(self) -> None:
        """The commands that were running carry on, as they do when the network fails."""
        sshd = self.sandbox.processes.find("sshd")
        for process in sshd.children(recursive=True) if sshd else []:
            with suppress(psutil.NoSuchProcess):
                if process.name().startswith("sshd"):
                    process.kill()

    def as_root(self, program: str, *arguments: str, stdin: str = "") -> str:
        done = self.sandbox.run("root", "bash", "-ec", program, "bash", *arguments, stdin=stdin, timeout=600)
        if done.returncode:
            raise subprocess.SubprocessError(done.stderr)
        return done.stdout


@contextmanager
def installed(*, people: int, machines: int = 1) -> Iterator[Installation]:
    """Once in a process, whose Django it sets up. A run that fails leaves its logs behind."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    site = Installation(Path(tempfile.mkdtemp(prefix="portal-benchmark-")), machines)
    with ExitStack() as cleanup:
        try:
            site.start(people, cleanup)
            yield site
        except BaseException:
            print(f"The logs are in {site.folder}.", file=sys.stderr)
            raise
    shutil.rmtree(site.folder)
