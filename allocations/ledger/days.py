"""Usage is counted by the days of the site's time zone."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache

from django.conf import settings
from django.utils import timezone

DAY = timedelta(days=1)
EARLIEST, LATEST = date(1971, 1, 1), date(9000, 1, 1)


def site_today() -> date:
    """A reader to the west of the site would otherwise miss the newest day."""
    return timezone.localdate(timezone=timezone.get_default_timezone())


def first_kept_day() -> date:
    """Usage goes a whole month at a time, so that a month's row is always the sum of its days."""
    return max(site_today() - timedelta(days=min(settings.PORTAL_KEEP_USAGE_DAYS, 36500)), EARLIEST).replace(day=1)


def next_month(day: date) -> date:
    return (day.replace(day=1) + 32 * DAY).replace(day=1)


def day_of(seconds: int) -> date:
    return datetime.fromtimestamp(seconds, timezone.get_default_timezone()).date()


def bounds(start: date, end: date) -> tuple[int, int]:
    """The first second of `start`, and the first after `end`."""
    zone, (first, last) = timezone.get_default_timezone(), (min(max(day, EARLIEST), LATEST) for day in (start, end))
    return _midnight(first, zone), _midnight(last + DAY, zone)


def split(start: int, end: int) -> Iterator[tuple[date, int]]:
    """Each day's seconds."""
    zone, day = timezone.get_default_timezone(), day_of(start)
    while start < end:
        until = min(end, _midnight(day + DAY, zone))
        yield day, until - start
        start, day = until, day + DAY


@lru_cache(maxsize=4096)
def _midnight(day: date, zone: tzinfo) -> int:
    return int(datetime.combine(day, time(), zone).timestamp())
