"""The demo's page of components. It is for contributors, and so only in English."""

import math
from datetime import UTC, date, datetime, timedelta
from operator import itemgetter

from django import forms
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from core.charts import Chart, Period, Series

COLOURS = ["page", "surface", "sunken", "line", "text", "muted", "accent", "busy", "good", "wait", "bad"]
ROWS = [
    {"name": "sample-fit", "state": "Running", "tone": "busy", "cores": 24},
    {"name": "sample-plot", "state": "Completed", "tone": "good", "cores": 2},
    {"name": "sample-train", "state": "Failed", "tone": "bad", "cores": 8},
]


class SampleForm(forms.Form):
    name = forms.CharField(label="Name", help_text="Help stands under its field.")
    cores = forms.IntegerField(label="Cores", min_value=1)
    partition = forms.ChoiceField(label="Partition", choices=[("batch", "batch"), ("gpu", "gpu")])
    is_exclusive = forms.BooleanField(label="Take the whole node", required=False)


def sample_bars() -> Chart:
    days = Period.DAY.starts(date(2026, 3, 1), date(2026, 3, 14))
    series = [
        Series("batch", [day.day * 37 % 90 + 20 for day in days]),
        Series("gpu", [day.day * 11 % 40 for day in days]),
        Series("Others", [day.day % 4 * 5 for day in days], is_rest=True),
    ]
    return Chart("sample-bars", "Bars, by day", "Core-hours", days, series, Period.DAY)


def sample_lines() -> Chart:
    def wave(minute: int, phase: int) -> float:
        return round(55 + 35 * math.sin(minute / 12 + phase), 1)

    minutes = range(0, 121, 5)
    times = [datetime(2026, 3, 1, 12, tzinfo=UTC) + timedelta(minutes=minute) for minute in minutes]
    missed = {50, 55, 60, 70, 75}
    series = [
        Series("gpu 0", [wave(minute, 0) for minute in minutes]),
        Series("gpu 1", [None if minute in missed else wave(minute, 2) for minute in minutes]),
    ]
    return Chart("sample-lines", "Lines, with gaps", "%", times, series)


@login_not_required
@require_safe
def gallery(request: HttpRequest) -> HttpResponse:
    words, tone, order = (request.GET.get(name, "") for name in ("q", "tone", "sort"))
    column = "cores" if order.endswith("cores") else "name"
    rows = [row for row in ROWS if words in str(row["name"]) and tone in ("", row["tone"])]
    rows.sort(key=itemgetter(column), reverse=order.startswith("-"))
    context = {
        "colours": COLOURS,
        "rows": rows,
        "charts": [sample_bars(), sample_lines()],
        "tones": [(row["tone"], row["state"]) for row in ROWS],
        "form": SampleForm({"name": "sample-fit", "cores": "0", "partition": "batch"}),
    }
    return render(request, "demo/components.html", context)
