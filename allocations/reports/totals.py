"""What each group of a report used in its whole time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

from django.urls import reverse

from allocations.ledger.days import DAY, next_month
from allocations.reports.report import SUMS, Group, Report
from allocations.reports.units import UNITS, Unit, unit_for
from core.charts import Period
from core.figures import Figures

ALWAYS_SHOWN = ("cores", "gpus")


@dataclass(frozen=True)
class Column:
    unit: Unit
    figures: Figures
    seconds: int
    """Of all groups together."""
    is_incomplete: bool = False

    @classmethod
    def fitting(cls, resource: str, amounts: Sequence[int], *, is_incomplete: bool = False) -> "Column":
        unit = unit_for(resource, max(amounts, default=0))
        return cls(unit, Figures.fitting(seconds / unit.seconds for seconds in amounts), sum(amounts), is_incomplete)

    @property
    def total(self) -> str:
        return self.write(self.seconds, is_incomplete=self.is_incomplete)

    def write(self, seconds: int, *, is_incomplete: bool = False) -> str:
        return self.figures.write(seconds / self.unit.seconds, is_incomplete=is_incomplete)


@dataclass(frozen=True)
class TableRow:
    name: str
    link: str
    """To its runs."""
    figures: Sequence[object]


@dataclass(frozen=True)
class Totals:
    report: Report

    @cached_property
    def groups(self) -> list[Group]:
        """Each is named later, through one of its consumers: a join here would be made for every row."""
        return [group for group in self.report.groups(SUMS) if group["cores"] or group["gpus"] or group["ended"]]

    @cached_property
    def columns(self) -> dict[str, Column]:
        """Not every scheduler counts memory or billing."""
        is_incomplete = any(group["unknown_gpus"] for group in self.groups)
        columns = {
            name: Column.fitting(
                name, [one[name] for one in self.groups], is_incomplete=is_incomplete and name == "gpus"
            )
            for name in UNITS
        }
        return {name: column for name, column in columns.items() if column.seconds or name in ALWAYS_SHOWN}

    def in_order(self, sort: str) -> list[Group]:
        """By `name` or a column, falling after a minus. Otherwise by time, or with the most cores first."""
        key, is_falling = sort.removeprefix("-"), sort.startswith("-")
        if key == "name":
            return by_name(self.report, self.groups, is_falling=is_falling)
        if key in UNITS:
            return sorted(self.groups, key=itemgetter(key), reverse=is_falling)
        return self.groups if self.report.by == "month" else self.in_order("-cores")

    def written(self, groups: Iterable[Group]) -> list[TableRow]:
        groups = list(groups)
        return [
            TableRow(name, link_to(self.report, group), self._figures(group))
            for name, group in zip(names_of(self.report, groups), groups, strict=True)
        ]

    def _figures(self, group: Group) -> list[str]:
        return [
            column.write(group[name], is_incomplete=column.is_incomplete and group["unknown_gpus"] > 0)
            for name, column in self.columns.items()
        ]


def names_of(report: Report, groups: Sequence[Group]) -> list[str]:
    if report.by == "month":
        return [Period.MONTH.label(group["month"]) for group in groups]
    names = report.names_of([group["one"] for group in groups])
    return [names[group["one"]] for group in groups]


def by_name(report: Report, groups: list[Group], *, is_falling: bool) -> list[Group]:
    if report.by == "month":
        return sorted(groups, key=itemgetter("month"), reverse=is_falling)
    names = report.names_of([group["one"] for group in groups])
    return sorted(groups, key=lambda group: names[group["one"]].casefold(), reverse=is_falling)


def link_to(report: Report, group: Group | None = None) -> str:
    """The list of the runs behind a group's figures, or behind all."""
    query: dict[str, object] = {"by": report.by, "start": report.start, "end": report.end}
    if group and report.by == "month":
        last = next_month(group["month"]) - DAY
        query |= {"start": max(group["month"], report.start), "end": min(last, report.end)}
    elif group:
        query["group"] = group["one"]
    narrowed = {"cluster": report.cluster and report.cluster.slug, "among": report.search}
    return reverse("usage-runs", query=query | {name: value for name, value in narrowed.items() if value})
