"""Sums of the usage table, as one person may see it."""

import operator
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property, reduce
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import F, Min, Q, QuerySet, Sum
from django.db.models.functions import TruncMonth
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from jobs.models import Usage
from jobs.usage.chart import Chart, Stacks, stacked


@dataclass(frozen=True)
class Grouping:
    title: object
    keys: tuple[str, ...]
    names: tuple[str, str]
    """Two people may have one name."""
    nobody: object = ""

    def label(self, name: str | None, key: str | None) -> str:
        return f"{name} ({key})" if key else str(self.nobody)


GROUPS = {
    "person": Grouping(_("Person"), ("user_id",), ("user__name", "user__username")),
    "supervisor": Grouping(
        _("Supervisor"), ("supervisor_id",), ("supervisor__name", "supervisor__username"), _("No supervisor")
    ),
    "project": Grouping(_("Project"), ("project_id",), ("project__name", "project__slug"), _("No project")),
    "partition": Grouping(_("Partition"), ("partition", "cluster_id"), ("partition", "cluster__slug")),
}
SUMS = {"cores": Sum("core_seconds"), "gpus": Sum("gpu_seconds")}
USUAL_DAYS = 30
DAILY_UP_TO = 92
SHOWN_GROUPS, CHARTED_GROUPS = 100, 5


@dataclass(frozen=True)
class Line:
    period: date
    group: str
    core_hours: float
    gpu_hours: float


@dataclass(frozen=True)
class Lines:
    """One for each period and group. Ordered by id, a page of them by day and person sums only its own rows."""

    rows: QuerySet[Any]
    period: str
    grouping: Grouping

    def count(self) -> int:
        return self._groups.distinct().count()

    def __getitem__(self, part: slice) -> list[Line]:
        name, key = self.grouping.names
        order = (F(own).asc(nulls_first=True) for own in self.grouping.keys)
        sums = self._groups.annotate(**SUMS, name=Min(name), key=Min(key)).order_by(self.period, *order)
        return [
            Line(
                own[self.period], self.grouping.label(own["name"], own["key"]), own["cores"] / 3600, own["gpus"] / 3600
            )
            for own in sums[part]
        ]

    @property
    def _groups(self) -> QuerySet[Any, dict[str, Any]]:
        return self.rows.values(self.period, *self.grouping.keys)


@dataclass(frozen=True)
class Report:
    reader: User
    by: str
    start: date
    end: date

    def __post_init__(self) -> None:
        if self.end < self.start:
            raise ValidationError({"end": _("Give an end that is not before the start.")})

    @staticmethod
    def usual_period() -> dict[str, date]:
        today = timezone.localdate()
        return {"start": today - timedelta(days=USUAL_DAYS - 1), "end": today}

    @property
    def is_daily(self) -> bool:
        return (self.end - self.start).days <= DAILY_UP_TO

    @property
    def lines(self) -> Lines:
        return Lines(self._rows, self._period, GROUPS[self.by])

    @cached_property
    def totals(self) -> list[Line]:
        """One for each of the largest groups, the largest first."""
        shown = self._largest[:SHOWN_GROUPS]
        rows = Usage.objects.filter(pk__in=[group["row"] for group in shown]).values_list("pk", *GROUPS[self.by].names)
        labels = {pk: GROUPS[self.by].label(name, key) for pk, name, key in rows}
        return [Line(self.start, labels[group["row"]], group["cores"] / 3600, group["gpus"] / 3600) for group in shown]

    @property
    def has_more(self) -> bool:
        return len(self._largest) > SHOWN_GROUPS

    @cached_property
    def charts(self) -> list[Chart]:
        """Of what was used at all."""
        legend = [line.group for line in self.totals[:CHARTED_GROUPS]]
        if len(self.totals) > CHARTED_GROUPS:
            legend.append(str(_("Others")))
        places = self._place_of(self.end) + 1
        charts = [
            stacked(title, self._stacks(amount), self._place_of, places, legend)
            for amount, title in (("cores", _("Core-hours")), ("gpus", _("GPU-hours")))
        ]
        return [chart for chart in charts if chart.top]

    def _place_of(self, day: date) -> int:
        """How many days or months it comes after the start."""
        if self.is_daily:
            return (day - self.start).days
        return (day.year - self.start.year) * 12 + day.month - self.start.month

    @property
    def _period(self) -> str:
        return "day" if self.is_daily else "month"

    @cached_property
    def _rows(self) -> QuerySet[Any]:
        rows = Usage.objects.visible_to(self.reader, self.start, self.end)
        return rows if self.is_daily else rows.annotate(month=TruncMonth("day"))

    @cached_property
    def _largest(self) -> list[dict[str, Any]]:
        """Each is named later, through one of its rows: a join here would be made for every row."""
        groups = self._rows.values(*GROUPS[self.by].keys).annotate(**SUMS, row=Min("pk"))
        return list(groups.order_by("-cores", "row")[: SHOWN_GROUPS + 1])

    def _stacks(self, amount: str) -> Stacks:
        """For each period, the hours of each charted group by its rank, and last those of the others together."""
        stacks: Stacks = defaultdict(dict)
        for rank, sums in self._sums_of_charted:
            stacks[sums[self._period]][rank] = sums[amount] / 3600
        for sums in self._sums_of_all:
            stack = stacks[sums[self._period]]
            stack[CHARTED_GROUPS] = sums[amount] / 3600 - sum(stack.values())
        return stacks

    @cached_property
    def _sums_of_charted(self) -> list[tuple[int, dict[str, Any]]]:
        """Each with its group's rank."""
        keys = GROUPS[self.by].keys
        charted = [{key: group[key] for key in keys} for group in self._largest[:CHARTED_GROUPS]]
        rows = self._rows.filter(reduce(operator.or_, (Q(**group) for group in charted), Q()))
        found = rows.values(self._period, *keys).annotate(**SUMS)
        return [(charted.index({key: sums[key] for key in keys}), sums) for sums in found]

    @cached_property
    def _sums_of_all(self) -> list[dict[str, Any]]:
        """Not needed if every group is charted."""
        if len(self._largest) <= CHARTED_GROUPS:
            return []
        return list(self._rows.values(self._period).annotate(**SUMS))
