"""What a run adds to the rollups. A run that changes is taken out as it was, and put in as it is."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Any

from allocations.ledger import days, rows
from allocations.ledger.rows import Entry
from allocations.models import Tally, Usage
from clusters.schedulers.values import JobState
from jobs.composer.next_run.sizing import MEANINGFUL_SECONDS

HELD = ("core_seconds", "gpu_seconds", "memory_seconds", "billing_seconds", "unknown_gpu_seconds")
RESOURCES = ("cores", "gpus", "memory", "time")
AT_THE_END = ("runs", *(f"{resource}_{part}" for resource in RESOURCES for part in ("measured", "used")))
TALLY_KEY = ("cluster_id", "partition", "size_class", "wait_class", "state")
TALLIED = ("runs", "wait_seconds", "core_seconds")
# The most in each class but the last, of cores and of seconds waited. Stored tallies hold their positions.
SIZE_CLASSES = (1, 8, 32, 128, 512)
WAIT_CLASSES = (60, 600, 3600, 6 * 3600, 86400, 3 * 86400)

Sums = defaultdict[tuple[Any, ...], list[int]]
"""Each key starts with a day."""


class Charges:
    """Changes to the rollups, gathered so that each row is written once."""

    def __init__(self, partitions: Mapping[int, str]) -> None:
        """`partitions` is by consumer."""
        self.partitions = partitions
        self.usage: Sums = defaultdict(lambda: [0] * len(HELD + AT_THE_END))
        self.tallies: Sums = defaultdict(lambda: [0] * len(TALLIED))

    def change(self, old: Entry | None, new: Entry | None) -> None:
        if old and new and old.state == JobState.RUNNING and old._replace(until=new.until) == new:
            self._hold(new, min(old.until, new.until), max(old.until, new.until), 1 if new.until > old.until else -1)
            return
        for run, sign in ((old, -1), (new, 1)):
            if run:
                self._hold(run, run.started, run.until, sign)
            if run and run.state != JobState.RUNNING:
                self._end(run, sign)

    def add_held(self, day: date, consumer_id: int, core_seconds: int, gpu_seconds: int) -> None:
        _add(self.usage[day, consumer_id], (core_seconds, gpu_seconds), 1)

    def save(self) -> None:
        rows.add_to(Usage, ("is_month", "day", "consumer_id"), HELD + AT_THE_END, _with_months(self.usage))
        rows.add_to(Tally, ("is_month", "day", *TALLY_KEY), TALLIED, _with_months(self.tallies))

    def _hold(self, run: Entry, start: int, end: int, sign: int) -> None:
        amounts = (run.cpus, run.gpus or 0, run.memory_mib, run.billing, run.gpus is None)
        for day, seconds in days.split(start, end):
            _add(self.usage[day, run.consumer_id], amounts, sign * seconds)

    def _end(self, run: Entry, sign: int) -> None:
        day, wait = days.day_of(run.until), run.started - run.eligible
        _add(self.usage[day, run.consumer_id], (1, *_measured_and_used(run)), sign, first=len(HELD))
        classes = bisect_left(SIZE_CLASSES, run.cpus), bisect_left(WAIT_CLASSES, wait)
        tally = self.tallies[day, run.cluster_id, self.partitions[run.consumer_id], *classes, run.state]
        _add(tally, (1, wait, run.cpus * (run.until - run.started)), sign)


def _measured_and_used(run: Entry) -> tuple[int, ...]:
    """For each of RESOURCES. Being suspended is no waste of the owner's, and use past the request makes up for none."""
    seconds = max(run.until - run.started - run.suspended, 0)
    cores = gpus = memory = time = (0, 0)
    if run.cpu_seconds is not None:
        cores = run.cpus * seconds, min(run.cpu_seconds, run.cpus * seconds)
    if run.gpus and run.gpu_percent is not None:
        gpus = run.gpus * seconds, round(run.gpus * seconds * run.gpu_percent / 100)
    if run.peak_memory_mib and seconds >= MEANINGFUL_SECONDS:
        memory = run.memory_mib * seconds, min(run.peak_memory_mib, run.memory_mib) * seconds
    if run.time_limit and run.state == JobState.COMPLETED:
        time = run.time_limit, min(seconds, run.time_limit)
    return cores + gpus + memory + time


def _add(sums: list[int], amounts: Sequence[int], times: int, first: int = 0) -> None:
    for place, amount in enumerate(amounts, first):
        sums[place] += amount * times


def _with_months(by_day: Sums) -> Iterator[tuple[Any, ...]]:
    by_month: dict[tuple[Any, ...], list[int]] = {}
    for (day, *key), sums in by_day.items():
        _add(by_month.setdefault((day.replace(day=1), *key), [0] * len(sums)), sums, 1)
    for is_month, changes in ((False, by_day), (True, by_month)):
        yield from ((is_month, day.isoformat(), *key, *sums) for (day, *key), sums in changes.items() if any(sums))
