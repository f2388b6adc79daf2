"""What a chart shows. `{% chart %}` puts it on a page, with its table, and chart.js draws it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from itertools import pairwise
from typing import Any

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from core.figures import Figures

MOST_DAYS, MOST_MONTHS = 93, 60


class Period(StrEnum):
    """What one bar covers. It is named by its first day, which is the same date in every time zone."""

    DAY = "day"
    MONTH = "month"
    YEAR = "year"

    @classmethod
    def fitting(cls, first: date, last: date) -> "Period":
        """The shortest whose bars can still be told apart on a phone."""
        if cls.DAY.between(first, last) < MOST_DAYS:
            return cls.DAY
        if cls.MONTH.between(first, last) < MOST_MONTHS:
            return cls.MONTH
        return cls.YEAR

    def between(self, first: date, last: date) -> int:
        """How many bars the last day comes after the first."""
        if self is Period.DAY:
            return (last - first).days
        years = last.year - first.year
        if self is Period.MONTH:
            return years * 12 + last.month - first.month
        return years

    def starts(self, first: date, last: date) -> list[date]:
        """The first day of each period from the one to the other."""
        steps = range(self.between(first, last) + 1)
        if self is Period.DAY:
            return [date.fromordinal(first.toordinal() + step) for step in steps]
        if self is Period.MONTH:
            months = (divmod(first.month - 1 + step, 12) for step in steps)
            return [date(first.year + years, month + 1, 1) for years, month in months]
        return [date(first.year + step, 1, 1) for step in steps]

    @property
    def heading(self) -> str:
        return {Period.DAY: _("Day"), Period.MONTH: _("Month"), Period.YEAR: _("Year")}[self]

    def label(self, start: date) -> str:
        return date_format(
            start, {Period.DAY: "DATE_FORMAT", Period.MONTH: "YEAR_MONTH_FORMAT", Period.YEAR: "Y"}[self]
        )


@dataclass(frozen=True)
class Series:
    label: str
    values: Sequence[float | None]
    """One for each of the chart's times. None is a gap: nothing is known, which is not the same as 0."""
    is_rest: bool = False
    """It stands for all that have no series of their own, and is grey."""
    incomplete: Collection[int] = ()
    """The places of the values that are only the known part of a larger amount."""


@dataclass(frozen=True)
class Chart:
    """Bars, stacked, if it has a period. Otherwise lines. There are colours for eight series."""

    id: str
    """Unique on its page, and the same after a refresh."""
    title: object
    unit: object
    times: Sequence[date]
    """Rising. For lines they are aware datetimes."""
    series: Sequence[Series]
    period: Period | None = None

    def __post_init__(self) -> None:
        if any(len(series.values) != len(self.times) for series in self.series):
            raise ValueError("Each series needs one value for each time.")

    @property
    def has_total(self) -> bool:
        return self.period is not None and len(self.series) > 1

    @property
    def incomplete(self) -> list[int]:
        return sorted({place for series in self.series for place in series.incomplete})

    @property
    def heading(self) -> str:
        """Of the table's first column."""
        if self.period:
            return self.period.heading
        return _("Time (%(zone)s)") % {"zone": timezone.get_current_timezone_name()}

    def data(self) -> dict[str, Any]:
        """For chart.js, which takes every word from the table."""
        return {
            "period": self.period,
            "zone": timezone.get_current_timezone_name(),
            "times": [time.timestamp() if isinstance(time, datetime) else time.isoformat() for time in self.times],
            "series": [list(series.values) for series in self.series],
            "incomplete": self.incomplete,
        }

    def rows(self) -> Iterator[tuple[str, list[str | None]]]:
        """The table: each time and its values as the person reads them, and None for a gap."""
        rows = [list(values) for values in zip(*(series.values for series in self.series), strict=True)]
        if self.has_total:
            for row in rows:
                known = [value for value in row if value is not None]
                row.append(sum(known) if known else None)
        figures = Figures.fitting(value for row in rows for value in row if value is not None)
        columns = [*(series.incomplete for series in self.series), self.incomplete]
        for place, (label, row) in enumerate(zip(self._labels(), rows, strict=True)):
            cells = [(value, place in own) for value, own in zip(row, columns, strict=False)]
            yield label, [None if value is None else figures.write(value, is_incomplete=part) for value, part in cells]

    def _labels(self) -> list[str]:
        if self.period:
            return [self.period.label(start) for start in self.times]
        moments = [timezone.localtime(time) for time in self.times if isinstance(time, datetime)]
        needs_seconds = any((later - earlier).total_seconds() < 60 for earlier, later in pairwise(self.times))
        clock = "%H:%M:%S" if needs_seconds else "%H:%M"
        return [f"{date_format(moment)} {moment.strftime(clock)}" for moment in moments]
