"""The part of the rollups that one person may see, for some days."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import F, Min, Q, QuerySet, Sum
from django.db.models.functions import TruncMonth
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from allocations.ledger import days
from allocations.models import Consumer, Ledger, Run, Usage
from allocations.reports.groupings import GROUPS, Grouping
from clusters.models import Cluster

SUMS = {
    "cores": Sum("core_seconds"),
    "gpus": Sum("gpu_seconds"),
    "memory": Sum("memory_seconds"),
    "billing": Sum("billing_seconds"),
    "unknown_gpus": Sum("unknown_gpu_seconds"),
    "ended": Sum("runs"),
}
USUAL_DAYS = 30
DAILY_UP_TO = 92
HOUR, MIB_IN_A_GIB = 3600, 1024

Group = dict[str, Any]
"""Its keys, its sums, and the id of `one` of its consumers."""


@dataclass(frozen=True)
class Report:
    reader: User
    by: str
    start: date
    end: date
    search: str = ""
    """Only the groups whose name has this."""
    cluster: Cluster | None = None
    among: Q | None = None
    """Only these consumers."""

    def __post_init__(self) -> None:
        if self.end < self.start:
            raise ValidationError({"end": _("The end date must not be before the start date.")})

    @staticmethod
    def usual_period() -> dict[str, date]:
        today = days.site_today()
        return {"start": today - timedelta(days=USUAL_DAYS - 1), "end": today}

    @property
    def is_daily(self) -> bool:
        return (self.end - self.start).days <= DAILY_UP_TO

    @property
    def grouping(self) -> Grouping:
        return GROUPS[self.by]

    @property
    def keys(self) -> list[str]:
        """The grouping's, as the rollups have them."""
        return [f"consumer__{key}" for key in self.grouping.keys]

    @cached_property
    def consumers(self) -> QuerySet[Consumer]:
        found = Consumer.objects.visible_to(self.reader).filter(self.among or Q())
        found = found.filter(cluster=self.cluster) if self.cluster else found
        return found.filter(self.grouping.matching(self.search)) if self.search else found

    @property
    def rows(self) -> QuerySet[Usage]:
        return Usage.objects.covering(self.start, self.end).filter(self._visible)

    @property
    def daily_rows(self) -> QuerySet[Usage]:
        return Usage.objects.by_day(self.start, self.end).filter(self._visible)

    def runs(self, like: Consumer | None = None) -> QuerySet[Run]:
        """Those behind its figures, or behind those of one consumer's group."""
        first, past = days.bounds(self.start, self.end)
        whose = Q(consumer__in=self.consumers.filter(self.grouping.like(like))) if like else self._visible
        return Run.objects.filter(whose, until__gte=first, started__lt=past)

    def groups(self, sums: dict[str, Any]) -> list[Group]:
        if self.by != "month":
            return list(self.rows.values(*self.keys).annotate(**sums, one=Min("consumer")).order_by("one"))
        months: dict[date, Group] = {}
        for day, *amounts in self.rows.values_list("day").annotate(**sums).order_by("day"):
            month = months.setdefault(day.replace(day=1), {"month": day.replace(day=1), **dict.fromkeys(sums, 0)})
            month.update((name, month[name] + amount) for name, amount in zip(sums, amounts, strict=True))
        return list(months.values())

    def names_of(self, consumer_ids: Collection[int]) -> dict[int, str]:
        consumers = Consumer.objects.select_related(*self.grouping.related).in_bulk(set(consumer_ids))
        return {pk: str(self.grouping.name_of(consumer)) for pk, consumer in consumers.items()}

    def ledgers(self) -> QuerySet[Ledger]:
        clusters = [self.cluster] if self.cluster else Cluster.objects.visible_to(self.reader)
        return Ledger.objects.filter(cluster__in=clusters).select_related("cluster").order_by("pk")

    @property
    def _visible(self) -> Q:
        is_everything = self.reader.is_staff and not (self.search or self.cluster or self.among)
        return Q() if is_everything else Q(consumer__in=self.consumers)


@dataclass(frozen=True)
class Line:
    period: date
    group: str
    group_id: int
    core_hours: float
    gpu_hours: float
    memory_gib_hours: float
    billing_hours: float
    runs: int
    has_unknown_gpus: bool


@dataclass(frozen=True)
class Lines:
    """For the CSV and the API, one for each period and group. The database pages them."""

    report: Report

    @property
    def period(self) -> str:
        return "day" if self.report.is_daily and self.report.by != "month" else "month"

    def count(self) -> int:
        return self._groups.distinct().count()

    def __getitem__(self, part: slice) -> list[Line]:
        order = (F(key).asc(nulls_first=True) for key in self.report.keys)
        sums = list(self._groups.annotate(**SUMS, one=Min("consumer")).order_by(self.period, *order)[part])
        names = self.report.names_of([own["one"] for own in sums])
        return [
            Line(
                period=own[self.period],
                group=names[own["one"]],
                group_id=own["one"],
                core_hours=own["cores"] / HOUR,
                gpu_hours=own["gpus"] / HOUR,
                memory_gib_hours=own["memory"] / HOUR / MIB_IN_A_GIB,
                billing_hours=own["billing"] / HOUR,
                runs=own["ended"],
                has_unknown_gpus=own["unknown_gpus"] > 0,
            )
            for own in sums
        ]

    @property
    def _groups(self) -> QuerySet[Any, dict[str, Any]]:
        report = self.report
        rows: QuerySet[Any] = report.daily_rows
        if self.period == "month":
            rows = report.rows.annotate(month=TruncMonth("day"))
        return rows.exclude(core_seconds=0, gpu_seconds=0, runs=0).values(self.period, *report.keys)
