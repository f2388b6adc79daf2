"""Sums of the usage table, as one person may see it."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import F, Min, Q, QuerySet, Sum
from django.db.models.functions import TruncMonth
from django.utils import timezone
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
USUAL_DAYS = 30
DAILY_UP_TO = 92


def site_today() -> date:
    """Usage is counted by the site's days. A reader to the west of it would otherwise miss the newest."""
    return timezone.localdate(timezone=timezone.get_default_timezone())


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
    search: str = ""
    """Only the groups whose name has this."""

    def __post_init__(self) -> None:
        if self.end < self.start:
            raise ValidationError({"end": _("The end date must not be before the start date.")})

    @staticmethod
    def usual_period() -> dict[str, date]:
        today = site_today()
        return {"start": today - timedelta(days=USUAL_DAYS - 1), "end": today}

    @property
    def is_daily(self) -> bool:
        return (self.end - self.start).days <= DAILY_UP_TO

    @property
    def lines(self) -> Lines:
        if self.is_daily:
            return Lines(self.rows, "day", self.grouping)
        return Lines(self.rows.annotate(month=TruncMonth("day")), "month", self.grouping)

    @property
    def grouping(self) -> Grouping:
        return GROUPS[self.by]

    @cached_property
    def rows(self) -> QuerySet[Any]:
        rows = Usage.objects.visible_to(self.reader, self.start, self.end)
        if not self.search:
            return rows
        name, key = self.grouping.names
        return rows.filter(Q(**{f"{name}__icontains": self.search}) | Q(**{f"{key}__icontains": self.search}))
