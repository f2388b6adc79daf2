import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Deadline:
    """One time limit over every step of a command. paramiko's own timeouts each cover a single wait."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    @property
    def remaining(self) -> float:
        return max(self._end - time.monotonic(), 0.001)

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self._end

    @contextmanager
    def enforced_by(self, abort: Callable[[], object]) -> Iterator[None]:
        """Call `abort` when time is up, for the waits in paramiko that take no timeout."""
        timer = threading.Timer(self.remaining, abort)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
