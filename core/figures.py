"""Numbers that are read together, such as a column's."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from django.utils.formats import number_format
from django.utils.translation import gettext as _

MOST_DECIMALS = 12


@dataclass(frozen=True)
class Figures:
    """All have as many decimals, so that they line up."""

    decimals: int

    @classmethod
    def fitting(cls, values: Iterable[float]) -> "Figures":
        """Whole numbers stay whole. Otherwise the largest gets three digits or more, however small it is."""
        sizes = [abs(value) for value in values]
        if all(size == int(size) for size in sizes):
            return cls(0)
        decimals = 2 - math.floor(math.log10(max(sizes)))
        return cls(min(max(decimals, 1), MOST_DECIMALS))

    def write(self, value: float, *, is_incomplete: bool = False) -> str:
        """In the person's language. Something is never written as nothing, and neither is an unknown amount."""
        if is_incomplete:
            return f"≥ {self.write(value)}" if round(value, self.decimals) else _("unknown")
        if not value:
            return "0"
        rounded = round(value, self.decimals)
        if rounded:
            return self._localized(rounded)
        least = 10**-self.decimals
        return f"< {self._localized(least)}" if value > 0 else f"> {self._localized(-least)}"

    def _localized(self, value: float) -> str:
        return number_format(f"{value:.{self.decimals}f}", force_grouping=True)
