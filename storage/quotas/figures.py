"""What any quota tool says, whatever its format."""

from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from django.utils import timezone

NEARLY_FULL_PERCENT = 90


class Level(StrEnum):
    NO_QUOTA = "no_quota"
    OK = "ok"
    NEARLY_FULL = "nearly_full"
    IN_GRACE = "in_grace"
    FULL = "full"


class Allowance(NamedTuple):
    """Of bytes, or of files. The soft limit may be passed until the grace ends, and the hard limit never."""

    used: int
    soft: int | None = None
    hard: int | None = None
    grace_ends_at: datetime | None = None

    @property
    def limit(self) -> int | None:
        """The one to stay under."""
        return min(filter(None, (self.soft, self.hard)), default=None)

    @property
    def percent(self) -> int | None:
        """Rounded down, so that 100 means that nothing is left."""
        return 100 * self.used // self.limit if self.limit else None

    @property
    def level(self) -> Level:
        if self.percent is None:
            return Level.NO_QUOTA
        if self.hard and self.used >= self.hard:
            return Level.FULL
        if self.soft and self.used > self.soft:
            return Level.FULL if self.grace_ends_at and self.grace_ends_at <= timezone.now() else Level.IN_GRACE
        return Level.NEARLY_FULL if self.percent >= NEARLY_FULL_PERCENT else Level.OK

    @property
    def may_pass_limit(self) -> bool:
        return self.limit != self.hard and self.level != Level.FULL

    @property
    def is_tight(self) -> bool:
        return self.level not in (Level.NO_QUOTA, Level.OK)


class Figures(NamedTuple):
    space: Allowance | None = None
    files: Allowance | None = None
    is_partial: bool = False
