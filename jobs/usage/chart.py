"""Lays out stacked bars of hours, for the SVG in usage.html."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

WIDTH, HEIGHT = 600, 120
BAR_SHARE = 0.8
# Less than this is a rounding error, left over when the charted groups are taken from the whole.
LEAST_HOURS = 1e-6

Stacks = dict[date, dict[int, float]]
"""For each period, the hours of each series."""


@dataclass(frozen=True)
class Bar:
    series: int
    period: date
    hours: float
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Chart:
    title: object
    top: float
    bars: list[Bar]
    legend: list[str]


def stacked(title: object, stacks: Stacks, place_of: Callable[[date], int], places: int, legend: list[str]) -> Chart:
    top = max((sum(stack.values()) for stack in stacks.values()), default=0)
    step, bars = WIDTH / places, []
    for period, stack in sorted(stacks.items()):
        level = float(HEIGHT)
        for series, hours in sorted(stack.items()):
            if hours >= LEAST_HOURS:
                height = hours / top * HEIGHT
                level -= height
                bars.append(Bar(series, period, hours, place_of(period) * step, level, step * BAR_SHARE, height))
    return Chart(title, top, bars, legend)
