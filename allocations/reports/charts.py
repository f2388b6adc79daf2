"""A report as stacked bars: one chart of cores, and one of GPUs."""

import operator
from dataclasses import dataclass
from datetime import date
from functools import cached_property, reduce
from typing import Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _

from allocations.ledger.days import site_today
from allocations.models import Consumer, Usage
from allocations.reports.report import SUMS, Group
from allocations.reports.totals import Totals, names_of
from allocations.reports.units import unit_for
from core.charts import Chart, Period, Series

CHARTED_GROUPS = 5
CHARTED = ("cores", "gpus")
SUMMED = {name: SUMS[name] for name in (*CHARTED, "unknown_gpus")}
TITLES = {
    "cores": {Period.DAY: _("Cores, by day"), Period.MONTH: _("Cores, by month"), Period.YEAR: _("Cores, by year")},
    "gpus": {Period.DAY: _("GPUs, by day"), Period.MONTH: _("GPUs, by month"), Period.YEAR: _("GPUs, by year")},
}


def charts_of(totals: Totals) -> list[Chart]:
    """Of what was used at all. A group has the same colour in both."""
    bars = Bars(totals)
    return [bars.chart(resource) for resource in CHARTED if totals.columns[resource].seconds]


@dataclass(frozen=True)
class Bars:
    """The database sums by day or by month, and the bars are added up here."""

    totals: Totals

    def chart(self, resource: str) -> Chart:
        stacks = self._stacks(resource)
        unit = unit_for(resource, max(map(sum, zip(*stacks, strict=True))))
        unknown = self._stacks("unknown_gpus") if resource == "gpus" else [[] for _stack in stacks]
        series = [
            Series(
                name,
                self._in(unit.seconds, own),
                is_rest=number == CHARTED_GROUPS,
                incomplete=[place for place, seconds in enumerate(lacking) if seconds],
            )
            for number, (name, own, lacking) in enumerate(zip(self._names, stacks, unknown, strict=True))
        ]
        return Chart(f"usage-{resource}", TITLES[resource][self._period], unit.name, self._starts, series, self._period)

    def _stacks(self, resource: str) -> list[list[int]]:
        """For each series, the seconds in each bar."""
        stacks = [self._add_up(days, resource) for days in self._days_of_charted]
        if self._has_others:
            whole = self._add_up(self._days_of_all, resource)
            stacks.append([total - sum(charted) for total, *charted in zip(whole, *stacks, strict=True)])
        return stacks

    def _add_up(self, days: list[dict[str, Any]], resource: str) -> list[int]:
        """The seconds in each bar."""
        seconds = [0] * len(self._starts)
        for sums in days:
            if sums[resource]:
                seconds[self._period.between(self._starts[0], sums["day"])] += sums[resource]
        return seconds

    def _in(self, unit_seconds: int, bars: list[int]) -> list[float | None]:
        """A day without use is 0. One that has yet to come is a gap."""
        today = site_today()
        dated = zip(self._starts, bars, strict=True)
        return [seconds / unit_seconds if seconds or start <= today else None for start, seconds in dated]

    @cached_property
    def _span(self) -> tuple[date, date]:
        """A long time is cut to the days with use, or asking for everything would squeeze a week into one bar."""
        report = self.totals.report
        if report.is_daily:
            return report.start, report.end
        days = report.daily_rows.exclude(core_seconds=0, gpu_seconds=0).order_by("day").values_list("day", flat=True)
        return days.first() or report.end, days.last() or report.end

    @cached_property
    def _period(self) -> Period:
        period = Period.fitting(*self._span)
        return Period.MONTH if period is Period.DAY and self.totals.report.by == "month" else period

    @property
    def _rows(self) -> QuerySet[Usage]:
        report = self.totals.report
        return report.daily_rows if self._period is Period.DAY else report.rows

    @cached_property
    def _starts(self) -> list[date]:
        return self._period.starts(*self._span)

    @cached_property
    def _charted(self) -> list[Group]:
        """Those with the largest share of the cores or of the GPUs."""

        def share(group: Group) -> float:
            wholes = {resource: self.totals.columns[resource].seconds for resource in CHARTED}
            return float(max(group[resource] / whole for resource, whole in wholes.items() if whole))

        return sorted(self.totals.groups, key=share, reverse=True)[:CHARTED_GROUPS]

    @cached_property
    def _names(self) -> list[str]:
        if not self._is_stacked:
            return [str(_("All"))]
        return names_of(self.totals.report, self._charted) + ([str(_("Others"))] if self._has_others else [])

    @property
    def _is_stacked(self) -> bool:
        return bool(self.totals.report.keys)

    @property
    def _has_others(self) -> bool:
        return self._is_stacked and len(self.totals.groups) > CHARTED_GROUPS

    @cached_property
    def _days_of_charted(self) -> list[list[dict[str, Any]]]:
        """For each of them, its sums by day."""
        if not self._is_stacked:
            return [[group | {"day": group["month"]} for group in self.totals.groups]]
        report = self.totals.report
        identity = operator.itemgetter(*report.keys)
        named = (dict(zip(report.grouping.keys, map(group.get, report.keys), strict=True)) for group in self._charted)
        wanted = Consumer.objects.filter(reduce(operator.or_, (Q(**keys) for keys in named)))
        days = list(self._rows.filter(consumer__in=wanted).values("day", *report.keys).annotate(**SUMMED))
        return [[sums for sums in days if identity(sums) == identity(group)] for group in self._charted]

    @cached_property
    def _days_of_all(self) -> list[dict[str, Any]]:
        return list(self._rows.values("day").annotate(**SUMMED))
