"""Clocks and waiting."""

import statistics
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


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
