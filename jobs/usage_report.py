"""Sums of the usage table, as one person may see it."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any

from django.db.models import F, Min, Q, QuerySet, Sum
from django.db.models.functions import TruncMonth
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from jobs.models import Usage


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
DAILY_UP_TO = 92
SHOWN_GROUPS, CHARTED_GROUPS = 100, 5
WIDTH, HEIGHT = 600, 120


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
    def charts(self) -> list[dict[str, object]]:
        charts = (self._chart("cores", _("Core-hours")), self._chart("gpus", _("GPU-hours")))
        return [chart for chart in charts if chart["top"]]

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

    @cached_property
    def _stacks(self) -> dict[date, dict[int, dict[str, int]]]:
        """For each period, the sums of each charted group by its rank, and last those of the others together."""
        keys, period = GROUPS[self.by].keys, self._period
        ranks = {tuple(group[key] for key in keys): rank for rank, group in enumerate(self._largest[:CHARTED_GROUPS])}
        is_charted = Q(*(Q(*zip(keys, values, strict=True)) for values in ranks), _connector="OR")
        stacks: dict[date, dict[int, dict[str, int]]] = defaultdict(dict)
        for sums in self._rows.filter(is_charted).values(period, *keys).annotate(**SUMS):
            stacks[sums[period]][ranks[tuple(sums[key] for key in keys)]] = sums
        for whole in self._rows.values(period).annotate(**SUMS) if len(self._largest) > len(ranks) else []:
            stack = stacks[whole[period]]
            stack[len(ranks)] = {name: whole[name] - sum(sums[name] for sums in stack.values()) for name in SUMS}
        return stacks

    def _chart(self, amount: str, title: object) -> dict[str, object]:
        """Stacked bars, in a box of WIDTH by HEIGHT."""
        days = (self.start + timedelta(days=offset) for offset in range((self.end - self.start).days + 1))
        periods = list(dict.fromkeys(day if self.is_daily else day.replace(day=1) for day in days))
        top = max((sum(sums[amount] for sums in stack.values()) for stack in self._stacks.values()), default=0)
        step, bars = WIDTH / len(periods), []
        for index, period in enumerate(periods):
            level = float(HEIGHT)
            for series, sums in sorted(self._stacks.get(period, {}).items()):
                if top and sums[amount] > 0:
                    level -= (height := sums[amount] / top * HEIGHT)
                    box = f'x="{index * step:.2f}" y="{level:.2f}" width="{step * 0.8:.2f}" height="{height:.2f}"'
                    bars.append((str(series), SafeString(box), str(period), sums[amount] / 3600))
        named = [line.group for line in self.totals[:CHARTED_GROUPS]]
        legend = [*named, *[str(_("Others"))] * (len(self.totals) > len(named))]
        return {"title": title, "top": top / 3600, "bars": bars, "legend": legend}
