"""Sums of the runs, from which the reports are made. Each is kept by day and again by month."""

from datetime import date
from typing import Self, TypeVar

from django.db import models
from django.db.models import Q

from allocations.ledger.days import DAY, EARLIEST, LATEST, next_month, site_today
from allocations.models.ledger import Consumer
from clusters.models import Cluster

Row = TypeVar("Row", bound=models.Model)


class RollupQuerySet(models.QuerySet[Row]):
    """Django writes `is_month=False` as a bare NOT, for which SQLite uses no index. Hence `is_month__in`."""

    def by_day(self, start: date, end: date) -> Self:
        return self.filter(is_month__in=[False], day__range=(start, end))

    def covering(self, start: date, end: date) -> Self:
        """The fewest rows that add up to those days: whole months, and the days at either end."""
        today = site_today()
        # Nothing has run later than today, so this month's row will do.
        start, end = max(start, EARLIEST), next_month(today) - DAY if end >= today else end
        first, past = next_month(min(start, LATEST) - DAY), (max(end, EARLIEST) + DAY).replace(day=1)
        if first >= past:
            return self.by_day(start, end)
        months, days = Q(is_month__in=[True]), Q(is_month__in=[False])
        return self.filter(
            months & Q(day__range=(first, past - DAY))
            | days & Q(day__range=(start, first - DAY))
            | days & Q(day__range=(past, end))
        )


class Rollup(models.Model):
    is_month = models.BooleanField()
    day = models.DateField(help_text="Of a month, its first.")

    class Meta:
        abstract = True


class Usage(Rollup):
    """What a consumer held, and how much of that it used. Memory is in MiB-seconds."""

    consumer = models.ForeignKey(Consumer, models.CASCADE, related_name="usage", db_index=False)

    # These are split between the days of a run.
    core_seconds = models.BigIntegerField(default=0)
    gpu_seconds = models.BigIntegerField(default=0)
    memory_seconds = models.BigIntegerField(default=0)
    billing_seconds = models.BigIntegerField(default=0)
    unknown_gpu_seconds = models.BigIntegerField(default=0, help_text="The time of runs whose GPUs are not known.")

    # These go to the day of its end. Each pair covers only the runs in which that resource was measured.
    runs = models.BigIntegerField(default=0)
    cores_measured = models.BigIntegerField(default=0)
    cores_used = models.BigIntegerField(default=0)
    gpus_measured = models.BigIntegerField(default=0)
    gpus_used = models.BigIntegerField(default=0)
    memory_measured = models.BigIntegerField(default=0)
    memory_used = models.BigIntegerField(default=0)
    time_measured = models.BigIntegerField(default=0, help_text="The time limits of runs that completed.")
    time_used = models.BigIntegerField(default=0)

    objects = RollupQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["consumer", "is_month", "day"], name="usage_of_a_consumer")]
        constraints = [models.UniqueConstraint(fields=["is_month", "day", "consumer"], name="one_sum_of_usage")]

    def __str__(self) -> str:
        return f"{self.consumer} on {self.day}"


class Tally(Rollup):
    """How many runs of one size ended in one way, having waited about as long. `ledger.charging` has the classes."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="tallies", db_index=False)
    partition = models.TextField()
    size_class = models.SmallIntegerField()
    wait_class = models.SmallIntegerField()
    state = models.CharField(max_length=16)
    runs = models.BigIntegerField(default=0)
    wait_seconds = models.BigIntegerField(default=0)
    core_seconds = models.BigIntegerField(default=0)

    objects = RollupQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["is_month", "day", "cluster", "partition", "size_class", "wait_class", "state"],
                name="one_tally",
            )
        ]

    def __str__(self) -> str:
        return f"{self.partition} on {self.day}"


class Capacity(models.Model):
    """What a cluster's nodes had in all, from one day until the next row's."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+", db_index=False)
    since = models.DateField()
    cpus = models.BigIntegerField()
    gpus = models.BigIntegerField(null=True)

    class Meta:
        ordering = ["since"]
        constraints = [models.UniqueConstraint(fields=["cluster", "since"], name="one_capacity_a_day")]

    def __str__(self) -> str:
        return f"{self.cpus} cores since {self.since}"
