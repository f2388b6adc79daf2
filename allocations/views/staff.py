"""A whole cluster's figures, and the state of its ledger."""

from dataclasses import astuple, fields
from datetime import date
from typing import Any

from django import forms
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from accounts.authentication import SignedInRequest
from allocations.forms import ReportForm
from allocations.ledger import checking, days, tenures
from allocations.models import Ledger
from allocations.reports.charts import charts_of
from allocations.reports.outcomes import Outcome
from allocations.reports.overview import Overview
from allocations.reports.report import Report
from allocations.reports.totals import Totals
from allocations.reports.utilisation import Load
from allocations.reports.waiting import Wait
from allocations.reports.waste import WasteTable
from clusters.models import Cluster
from core.spreadsheets import csv_download
from core.staff import require_staff

TABLES: dict[str, Any] = {"loads": Load, "waits": Wait, "outcomes": Outcome}
LARGEST = 15


class YearForm(forms.Form):
    start = forms.DateField(label=_("The year from"), widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"))

    def clean_start(self) -> date:
        return min(max(self.cleaned_data["start"], days.EARLIEST), days.site_today())


@require_safe
def utilisation(request: SignedInRequest) -> HttpResponseBase:
    require_staff(request.user)
    form = ReportForm(request, by="partition")
    report = form.report()
    overviews = Overview.each_in(report) if report else []
    if report and (table := request.GET.get("csv", "")) in TABLES:
        header = ["cluster", *(field.name for field in fields(TABLES[table]))]
        rows = ([one.cluster.slug, *map(_cell, astuple(row))] for one in overviews for row in getattr(one, table))
        return csv_download(table, header, rows)
    return render(request, "allocations/utilisation.html", {"form": form, "report": report, "overviews": overviews})


@require_safe
def yearly_report(request: SignedInRequest) -> HttpResponse:
    """Until spring, the usual year is the one that has just ended."""
    require_staff(request.user)
    today = days.site_today()
    form = YearForm({"start": date(today.year - (today.month <= 3), 1, 1), **request.GET.dict()})
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        start = form.cleaned_data["start"]
        a_year_on = start.replace(year=start.year + 1, day=1) + (start - start.replace(day=1))
        end = min(a_year_on - days.DAY, today)
        totals = {by: Totals(Report(request.user, by, start, end)) for by in ("month", "project", "supervisor")}
        waste = WasteTable(Report(request.user, "person", start, end))
        report = totals["month"].report
        context |= {
            "report": report,
            "totals": totals["month"],
            "people": len(waste.groups),
            "charts": charts_of(totals["project"]),
            "tables": [(one, one.written(one.in_order("")[:LARGEST])) for one in totals.values()],
            "whole": waste.whole,
            "overviews": Overview.each_in(report),
        }
    return render(request, "allocations/year.html", context)


@require_safe
def ledger(request: SignedInRequest) -> HttpResponse:
    require_staff(request.user)
    ledgers = Ledger.objects.in_bulk()
    clusters = [
        {
            "cluster": cluster,
            "ledger": ledgers.get(cluster.pk),
            "routine": cluster.routines.filter(name=Ledger.ROUTINE).first(),
            "withheld": tenures.in_doubt(cluster).count(),
            "checks": checking.worth_showing(cluster),
        }
        for cluster in Cluster.objects.managed()
    ]
    return render(request, "allocations/ledger.html", {"clusters": clusters})


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(value, 3)
    return "" if value is None else str(value) if isinstance(value, date) else value
