"""The demo's page of components. It is for contributors, and so only in English."""

from operator import itemgetter

from django import forms
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

COLOURS = ["page", "surface", "sunken", "line", "text", "muted", "accent", "good", "wait", "bad"]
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
        "tones": [(row["tone"], row["state"]) for row in ROWS],
        "form": SampleForm({"name": "sample-fit", "cores": "0", "partition": "batch"}),
    }
    return render(request, "demo/components.html", context)
