"""Keeps the portal's processes running, and stops them in order."""

import contextlib
import logging
import os
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

logger = logging.getLogger(__name__)

STOP_SECONDS = 5
RESTART_SECONDS = 1


class Child:
    """A process, which starts at once."""

    def __init__(self, argv: list[str], *, stops_last: bool) -> None:
        self.argv, self.stops_last = argv, stops_last
        self.start()

    def start(self) -> None:
        # On Linux, it then ends even if this process is killed outright.
        argv = ["setpriv", "--pdeathsig=TERM", *self.argv] if shutil.which("setpriv") else self.argv
        # By default glibc gives each thread a heap of its own, and seldom returns it.
        environment = {"MALLOC_ARENA_MAX": "2", **os.environ}
        # In a session of its own, so that Ctrl-C reaches only this process, which stops things in order.
        self.process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, env=environment, start_new_session=True)

    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def kill(self) -> None:
        """With whatever it has started."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


@dataclass
class Keeper:
    children: dict[str, Child] = field(default_factory=dict)
    folders: list[Path] = field(default_factory=list)
    """Removed once the children have stopped."""

    def keep(self) -> NoReturn:
        """Until a stop signal's handler raises."""
        while True:
            for name, child in self.children.items():
                if child.has_ended():
                    status = child.process.returncode
                    logger.warning("The %s process ended with status %s; starting it again.", name, status)
                    child.kill()
                    child.start()
            time.sleep(RESTART_SECONDS)

    def stop(self) -> None:
        _end([child for child in self.children.values() if not child.stops_last])
        _end([child for child in self.children.values() if child.stops_last])
        for folder in self.folders:
            shutil.rmtree(folder, ignore_errors=True)


def _end(children: list[Child]) -> None:
    for child in children:
        child.process.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for child in children:
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.process.wait(max(deadline - time.monotonic(), 0))
        child.kill()
