"""Sums of the usage table, as one person may see it."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

from django.db.models import F, Sum
from django.db.models.functions import TruncMonth
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from jobs.models import Usage

# For each grouping, the columns that name a group. Two people may have one name.
GROUPS = {
    "person": (_("Person"), ("user__name", "user__username")),
    "supervisor": (_("Supervisor"), ("supervisor__name", "supervisor__username")),
    "project": (_("Project"), ("project__name", "project__slug")),
    "partition": (_("Partition"), ("partition", "cluster__slug")),
}
DAILY_UP_TO = 92
CHARTED_GROUPS = 5
WIDTH, HEIGHT = 600, 120


@dataclass(frozen=True)
class Line:
    period: date
    group: str
    core_hours: float
    gpu_hours: float


@dataclass(frozen=True)
class Report:
    reader: User
    by: str
    start: date
    end: date

    @property
    def is_daily(self) -> bool:
        return (self.end - self.start).days <= DAILY_UP_TO

    @cached_property
    def lines(self) -> list[Line]:
        rows = Usage.objects.visible_to(self.reader).filter(day__range=(self.start, self.end))
        sums = (
            rows.annotate(period=F("day") if self.is_daily else TruncMonth("day"))
            .values_list("period", *GROUPS[self.by][1])
            .annotate(Sum("core_seconds"), Sum("gpu_seconds"))
            .order_by("period", *GROUPS[self.by][1])
        )
        return [
            Line(period, f"{name} ({key})" if key else str(_("None")), cores / 3600, gpus / 3600)
            for period, name, key, cores, gpus in sums
        ]

    @cached_property
    def totals(self) -> list[Line]:
        """One for each group, the largest first."""
        groups = defaultdict(list)
        for line in self.lines:
            groups[line.group].append(line)
        totals = (
            Line(self.start, group, sum(line.core_hours for line in own), sum(line.gpu_hours for line in own))
            for group, own in groups.items()
        )
        return sorted(totals, key=lambda line: -line.core_hours)

    @property
    def charts(self) -> list[dict[str, object]]:
        titles = {"core_hours": _("Core-hours"), "gpu_hours": _("GPU-hours")}
        return [
            self._chart(name, title) for name, title in titles.items() if any(getattr(t, name) for t in self.totals)
        ]

    def _chart(self, amount: str, title: object) -> dict[str, object]:
        """Stacked bars, in a box of WIDTH by HEIGHT. The smaller groups are drawn as one."""
        days = (self.start + timedelta(days=offset) for offset in range((self.end - self.start).days + 1))
        periods = list(dict.fromkeys(day if self.is_daily else day.replace(day=1) for day in days))
        named = [line.group for line in self.totals[:CHARTED_GROUPS]]
        stacks: dict[date, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        for line in self.lines:
            stacks[line.period][named.index(line.group) if line.group in named else len(named)] += getattr(line, amount)
        top, step, bars = max(sum(stack.values()) for stack in stacks.values()), WIDTH / len(periods), []
        for period, stack in stacks.items():
            level = float(HEIGHT)
            for series, hours in sorted(stack.items()):
                level -= (height := hours / top * HEIGHT)
                box = {"x": periods.index(period) * step, "y": level, "width": step * 0.8, "height": height}
                bars.append(
                    {name: f"{value:.2f}" for name, value in box.items()}
                    | {"series": series, "period": period, "hours": hours}
                )
        legend = [*named, *[str(_("Others"))] * (len(self.totals) > len(named))]
        return {"title": title, "top": top, "bars": bars, "legend": legend}
