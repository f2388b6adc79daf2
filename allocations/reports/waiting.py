"""How long runs waited, from when they could have started. They count on the day of their end."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from itertools import accumulate

from django.db.models import Sum
from django.utils.translation import gettext as _

from allocations.ledger.charging import SIZE_CLASSES, WAIT_CLASSES
from allocations.models import Tally
from clusters.models import Cluster
from core.formats import duration


@dataclass(frozen=True)
class Wait:
    partition: str
    least_cores: int
    most_cores: int | None
    runs: int
    mean_seconds: int
    half_within_seconds: int | None
    """The class of the median. None is longer than every class."""
    nine_in_ten_within_seconds: int | None

    @property
    def size(self) -> str:
        if self.most_cores is None:
            return f"≥ {self.least_cores}"
        return (
            str(self.most_cores)
            if self.least_cores == self.most_cores
            else f"{self.least_cores}\u2013{self.most_cores}"
        )

    @property
    def bounds(self) -> list[str]:
        longer = _("over %(time)s") % {"time": duration(WAIT_CLASSES[-1])}
        return [duration(bound) or longer for bound in (self.half_within_seconds, self.nine_in_ten_within_seconds)]


def waits(cluster: Cluster, start: date, end: date) -> list[Wait]:
    rows = (
        Tally.objects.covering(start, end).filter(cluster=cluster).values_list("partition", "size_class", "wait_class")
    )
    counts = defaultdict[tuple[str, int], list[int]](lambda: [0] * (len(WAIT_CLASSES) + 1))
    waited = defaultdict[tuple[str, int], int](int)
    for partition, size, wait, runs, seconds in rows.annotate(Sum("runs"), Sum("wait_seconds")):
        counts[partition, size][wait] += runs
        waited[partition, size] += seconds
    return [_wait(*key, counts[key], waited[key]) for key in sorted(counts) if any(counts[key])]


def _wait(partition: str, size: int, counts: list[int], seconds: int) -> Wait:
    runs, least, most = sum(counts), (0, *SIZE_CLASSES)[size] + 1, (*SIZE_CLASSES, None)[size]

    def within(share: float) -> int | None:
        reached = zip(WAIT_CLASSES, accumulate(counts), strict=False)
        return next((bound for bound, count in reached if count >= share * runs), None)

    return Wait(partition, least, most, runs, round(seconds / runs), within(0.5), within(0.9))
