"""A report as stacked bars: one chart of cores, and one of GPUs."""

import operator
from dataclasses import dataclass
from datetime import date
from functools import cached_property, reduce
from typing import Any

from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from core.charts import Chart, Period, Series
from jobs.usage.report import SUMS, site_today
from jobs.usage.totals import Group, Totals
from jobs.usage.units import unit_for

CHARTED_GROUPS = 5
TITLES = {
    "cores": {Period.DAY: _("Cores, by day"), Period.MONTH: _("Cores, by month"), Period.YEAR: _("Cores, by year")},
    "gpus": {Period.DAY: _("GPUs, by day"), Period.MONTH: _("GPUs, by month"), Period.YEAR: _("GPUs, by year")},
}


def charts_of(totals: Totals) -> list[Chart]:
    """Of what was used at all. A group has the same colour in both."""
    bars = Bars(totals)
    return [bars.chart(resource) for resource, column in totals.columns.items() if column.seconds]


@dataclass(frozen=True)
class Bars:
    """The database sums by day, and longer bars are added up here, because the days with use decide their length."""

    totals: Totals

    def chart(self, resource: str) -> Chart:
        stacks = [self._add_up(days, resource) for days in self._days_of_charted]
        whole = self._add_up(self._days_of_all, resource)
        unit = unit_for(resource, max(whole))
        series = [Series(name, self._in(unit.seconds, own)) for name, own in zip(self._names, stacks, strict=True)]
        if self._has_others:
            others = [total - sum(charted) for total, *charted in zip(whole, *stacks, strict=True)]
            series.append(Series(str(_("Others")), self._in(unit.seconds, others), is_rest=True))
        return Chart(f"usage-{resource}", TITLES[resource][self._period], unit.name, self._starts, series, self._period)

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
        days = [sums["day"] for sums in self._days_of_all if sums["cores"] or sums["gpus"]]
        return min(days, default=report.end), max(days, default=report.end)

    @cached_property
    def _period(self) -> Period:
        return Period.fitting(*self._span)

    @cached_property
    def _starts(self) -> list[date]:
        return self._period.starts(*self._span)

    @cached_property
    def _charted(self) -> list[Group]:
        """Those with the largest share of the cores or of the GPUs."""

        def share(group: Group) -> float:
            columns = self.totals.columns.items()
            return float(max(group[resource] / column.seconds for resource, column in columns if column.seconds))

        return sorted(self.totals.groups, key=share, reverse=True)[:CHARTED_GROUPS]

    @cached_property
    def _names(self) -> list[str]:
        return self.totals.names_of(self._charted)

    @property
    def _has_others(self) -> bool:
        return len(self.totals.groups) > CHARTED_GROUPS

    @cached_property
    def _days_of_charted(self) -> list[list[dict[str, Any]]]:
        """For each of them, its sums by day."""
        report = self.totals.report
        keys = report.grouping.keys
        wanted = reduce(operator.or_, (Q(**{key: group[key] for key in keys}) for group in self._charted))
        days = list(report.rows.filter(wanted).values("day", *keys).annotate(**SUMS))
        identity = operator.itemgetter(*keys)
        return [[sums for sums in days if identity(sums) == identity(group)] for group in self._charted]

    @cached_property
    def _days_of_all(self) -> list[dict[str, Any]]:
        if not self._has_others:
            return [sums for days in self._days_of_charted for sums in days]
        return list(self.totals.report.rows.values("day").annotate(**SUMS))
