"""Clocks and waiting."""

import statistics
import time
from collections.abc import Callable
from typing import TypeVar

from portal.sandbox import Sandbox

T = TypeVar("T")
TIMED = 'for _ in $(seq "$1"); do began=$EPOCHREALTIME; "${@:2}" >/dev/null; echo "$began $EPOCHREALTIME"; done'


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def median_ms(work: Callable[[], object], rounds: int = 15) -> float:
    return statistics.median(timed(work) for _round in range(rounds)) * 1000


def wait_for(check: Callable[[], T | None], seconds: float = 60, pause: float = 0.05) -> T:
    deadline = time.monotonic() + seconds
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(pause)
    return result


def median_ms_on(sandbox: Sandbox, user: str, argv: list[str], rounds: int = 15) -> float:
    """As typed on the cluster, and by its clock."""
    clock = sandbox.run(user, "bash", "-c", TIMED, "bash", str(rounds), *argv).stdout.splitlines()
    return statistics.median(float(ended) - float(began) for began, ended in map(str.split, clock)) * 1000
