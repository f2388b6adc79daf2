"""Keeps processes running until a stop signal. It imports no Django, to rest in little memory."""

import contextlib
import json
import logging.config
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NoReturn

logger = logging.getLogger("portal.keeper")

STOP_SECONDS = 5
RESTART_SECONDS = 1
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
PLAN = "CLUSTER_PORTAL_KEEPER"


@dataclass
class Child:
    """Known by its id alone, which outlasts an exec as a Popen would not."""

    argv: list[str]
    stops_last: bool = False
    pid: int = 0
    status: int | None = None

    def start(self) -> None:
        # On Linux, it then ends even if this process is killed outright.
        argv = ["setpriv", "--pdeathsig=TERM", *self.argv] if shutil.which("setpriv") else self.argv
        # By default glibc gives each thread a heap of its own, and seldom returns it.
        environment = {"MALLOC_ARENA_MAX": "2", **os.environ}
        # In a session of its own, so that Ctrl-C reaches only this process, which stops things in order.
        process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, env=environment, start_new_session=True)
        self.pid, self.status = process.pid, None
        process.returncode = 0  # Or subprocess would reap it before `has_ended` could.

    def has_ended(self, *, wait: bool = False) -> bool:
        if self.status is None:
            pid, status = os.waitpid(self.pid, 0 if wait else os.WNOHANG)
            self.status = os.waitstatus_to_exitcode(status) if pid else None
        return self.status is not None

    def kill(self) -> None:
        """With whatever it has started."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.has_ended(wait=True)


@dataclass
class Keeper:
    lock: int
    """The descriptor that holds the data directory."""
    log_settings: dict[str, Any]
    children: dict[str, Child] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    """Removed once the children have stopped."""

    def take_over(self, last_command: Sequence[str] = (), last_words: str = "") -> NoReturn:
        """Replaces this process's program, so nothing that the caller has set to run at the end will."""
        plan = json.dumps([asdict(self), last_command, last_words])
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # One that comes meanwhile waits for `keep`.
        os.set_inheritable(self.lock, True)
        # The old arguments only tell `ps` what this is.
        os.execve(sys.executable, [sys.executable, "-m", __name__, *sys.argv], os.environ | {PLAN: plan})

    def keep(self) -> None:
        os.set_inheritable(self.lock, False)
        logging.config.dictConfig(self.log_settings)
        stops: list[int] = []
        for number in STOP_SIGNALS:
            signal.signal(number, lambda number, _frame: stops.append(number))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        while not stops:
            for name, child in self.children.items():
                if child.has_ended():
                    logger.warning("The %s process ended with status %s; starting it again.", name, child.status)
                    child.kill()
                    child.start()
            time.sleep(RESTART_SECONDS)

    def stop(self) -> None:
        for last in (False, True):
            _end([child for child in self.children.values() if child.stops_last == last])
        for folder in self.folders:
            shutil.rmtree(folder, ignore_errors=True)


def _end(children: list[Child]) -> None:
    for child in children:
        if not child.has_ended():
            os.kill(child.pid, signal.SIGTERM)
    deadline = time.monotonic() + STOP_SECONDS
    while time.monotonic() < deadline and not all(child.has_ended() for child in children):
        time.sleep(0.02)
    for child in children:
        child.kill()


def main() -> None:
    state, last_command, last_words = json.loads(os.environ.pop(PLAN))
    keeper = Keeper(**state | {"children": {name: Child(**child) for name, child in state["children"].items()}})
    try:
        keeper.keep()
    finally:
        keeper.stop()
        status = last_command and subprocess.call(last_command, stdout=subprocess.DEVNULL, start_new_session=True)
    if status:
        sys.exit(status)
    if last_words:
        print(last_words)


if __name__ == "__main__":
    main()
