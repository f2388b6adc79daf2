"""What each person, supervisor, project or partition of a report used in its whole time."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any

from django.db.models import Min

from core.figures import Figures
from jobs.models import Usage
from jobs.usage.report import SUMS, Report
from jobs.usage.units import Unit, unit_for

Group = dict[str, Any]
"""Its keys, its seconds of `cores` and of `gpus`, and the id of one `row` of it."""


@dataclass(frozen=True)
class Column:
    unit: Unit
    figures: Figures
    seconds: int
    """Of all groups together."""

    @property
    def total(self) -> str:
        return self.write(self.seconds)

    def write(self, seconds: int) -> str:
        return self.figures.write(seconds / self.unit.seconds)


@dataclass(frozen=True)
class Totals:
    report: Report

    @cached_property
    def groups(self) -> list[Group]:
        """Each is named later, through one of its rows: a join here would be made for every row."""
        groups = self.report.rows.values(*self.report.grouping.keys).annotate(**SUMS, row=Min("pk"))
        return sorted(groups, key=itemgetter("row"))

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {resource: self._column(resource) for resource in SUMS}

    @property
    def is_empty(self) -> bool:
        return not any(column.seconds for column in self.columns.values())

    def in_order(self, sort: str) -> list[Group]:
        """By `name`, `cores` or `gpus`, falling after a minus. Otherwise, those who used most cores come first."""
        key, is_falling = sort.removeprefix("-"), sort.startswith("-")
        if key == "name":
            names = self._all_names()
            return sorted(self.groups, key=lambda group: names.get(group["row"], "").casefold(), reverse=is_falling)
        if key in SUMS:
            return sorted(self.groups, key=itemgetter(key), reverse=is_falling)
        return self.in_order("-cores")

    def written(self, groups: Iterable[Group]) -> list[tuple[str, str, str]]:
        """Each one's name, cores and GPUs, as the table has them."""
        groups = list(groups)
        cores, gpus = self.columns["cores"], self.columns["gpus"]
        named = zip(self.names_of(groups), groups, strict=True)
        return [(name, cores.write(group["cores"]), gpus.write(group["gpus"])) for name, group in named]

    def names_of(self, groups: list[Group]) -> list[str]:
        grouping = self.report.grouping
        rows = Usage.objects.filter(pk__in=[group["row"] for group in groups]).values_list("pk", *grouping.names)
        names = {pk: grouping.label(name, key) for pk, name, key in rows}
        return [names[group["row"]] for group in groups]

    def _all_names(self) -> dict[int, str]:
        """By a join, since there can be more groups than a query may name."""
        grouping = self.report.grouping
        name, key = grouping.names
        groups = self.report.rows.values(*grouping.keys).annotate(row=Min("pk"), name=Min(name), key=Min(key))
        return {group["row"]: grouping.label(group["name"], group["key"]) for group in groups}

    def _column(self, resource: str) -> Column:
        amounts = [group[resource] for group in self.groups]
        unit = unit_for(resource, max(amounts, default=0))
        return Column(unit, Figures.fitting(seconds / unit.seconds for seconds in amounts), sum(amounts))
