"""How much of a cluster's cores and GPUs its jobs held."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from django.db.models import Sum
from django.utils.translation import gettext_lazy as _

from allocations.ledger import days
from allocations.models import Capacity, Ledger, Usage
from clusters.models import Cluster
from core.charts import Chart, Period, Series

TITLES = {"cores": _("Cores in use"), "gpus": _("GPUs in use")}


@dataclass(frozen=True)
class Load:
    """Of one period. Days on which the cluster's size or its use is not known are in neither figure.

    The hours are None if that leaves no day.
    """

    period: date
    core_hours: float | None
    core_capacity_hours: float
    gpu_hours: float | None
    gpu_capacity_hours: float

    @property
    def cores(self) -> float | None:
        """In percent."""
        return None if self.core_hours is None else 100 * self.core_hours / self.core_capacity_hours

    @property
    def gpus(self) -> float | None:
        return None if self.gpu_hours is None else 100 * self.gpu_hours / self.gpu_capacity_hours


@dataclass(frozen=True)
class Utilisation:
    cluster: Cluster
    start: date
    end: date

    @cached_property
    def loads(self) -> list[Load]:
        if not self._days:
            return []
        sums = {start: Counter[str]() for start in self.period.starts(min(self._days), max(self._days))}
        starts = list(sums)
        for day, seconds in self._days.items():
            sums[starts[self.period.between(starts[0], day)]].update(seconds)
        return [_load(start, seconds) for start, seconds in sums.items()]

    @property
    def whole(self) -> Load:
        return _load(self.start, sum(self._days.values(), Counter[str]()))

    @cached_property
    def period(self) -> Period:
        return Period.fitting(min(self._days, default=self.end), max(self._days, default=self.end))

    def charts(self) -> list[Chart]:
        starts = [load.period for load in self.loads]
        shares = {resource: [getattr(load, resource) for load in self.loads] for resource in TITLES}
        return [
            Chart(
                f"{self.cluster.slug}-{name}",
                TITLES[name],
                "%",
                starts,
                [Series(str(TITLES[name]), values)],
                self.period,
            )
            for name, values in shares.items()
            if any(value is not None for value in values)
        ]

    @cached_property
    def _days(self) -> dict[date, Counter[str]]:
        return dict(self._each_day())

    def _each_day(self) -> Iterator[tuple[date, Counter[str]]]:
        """Only for the time that the ledger covers, which ends a little before now."""
        ledger = Ledger.objects.filter(cluster=self.cluster).first()
        sizes = list(Capacity.objects.filter(cluster=self.cluster))
        if not (ledger and sizes):
            return
        first = max(self.start, sizes[0].since, days.day_of(int(ledger.read_from_at.timestamp())))
        rows = Usage.objects.by_day(first, self.end).filter(consumer__cluster=self.cluster).values_list("day")
        sums = rows.annotate(Sum("core_seconds"), Sum("gpu_seconds"), Sum("unknown_gpu_seconds"))
        used, changes = {day: amounts for day, *amounts in sums}, [size.since for size in sizes]
        start, end = days.bounds(first, self.end)
        for day, seconds in days.split(start, min(end, ledger.read_until)):
            size, (cores, gpus, unknown) = sizes[bisect_right(changes, day) - 1], used.get(day, (0, 0, 0))
            found = Counter(cores=cores, all_cores=size.cpus * seconds)
            if size.gpus and not unknown:
                found.update(gpus=gpus, all_gpus=size.gpus * seconds)
            yield day, found


def _load(period: date, seconds: Counter[str]) -> Load:
    cores, all_cores, gpus, all_gpus = (seconds[name] / 3600 for name in ("cores", "all_cores", "gpus", "all_gpus"))
    return Load(period, cores if all_cores else None, all_cores, gpus if all_gpus else None, all_gpus)
