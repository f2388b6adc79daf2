from dataclasses import asdict
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from accounts.authentication import SignedInRequest
from accounts.models import Project, Site
from allocations.forms import ReportForm
from allocations.models import Consumer
from allocations.reports import monthly, waste
from allocations.reports.charts import charts_of
from allocations.reports.report import Lines, Report
from allocations.reports.totals import Totals, link_to
from core.spreadsheets import csv_download

PAGE_SIZE = 50
AMOUNTS = ("core_hours", "gpu_hours", "memory_gib_hours", "billing_hours", "runs")


@require_safe
def usage(request: SignedInRequest) -> HttpResponseBase:
    form = ReportForm(request)
    report = form.report()
    if report and "csv" in request.GET:
        return _usage_as_csv(report)
    used = Consumer.objects.of(request.user).values("project")
    context: dict[str, Any] = {
        "form": form,
        "report": report,
        "site_text": Site.current().acknowledgement,
        "projects": Project.objects.filter(pk__in=used).exclude(acknowledgement=""),
        "wants_mail": request.user.is_supervisor and monthly.is_wanted(request.user),
    }
    if report and (totals := Totals(report)).groups:
        page = Paginator(totals.in_order(request.GET.get("sort", "")), PAGE_SIZE).get_page(request.GET.get("page"))
        context |= {"totals": totals, "page": page, "rows": totals.written(page), "charts": charts_of(totals)}
        context["all_runs"] = link_to(report)
    return render(request, "allocations/usage.html", context)


@require_safe
def waste_report(request: SignedInRequest) -> HttpResponseBase:
    form = ReportForm(request, waste.GROUPINGS)
    context: dict[str, Any] = {"form": form}
    if report := form.report():
        table = waste.WasteTable.of(report)
        ranked = table.ranked(request.GET.get("sort", ""))
        if "csv" in request.GET:
            return _waste_as_csv(report, table.written(ranked))
        page = Paginator(ranked, PAGE_SIZE).get_page(request.GET.get("page"))
        context |= {"report": report, "whole": table.whole, "page": page, "rows": table.written(list(page))}
    return render(request, "allocations/waste.html", context)


@require_POST
def monthly_mail(request: SignedInRequest) -> HttpResponse:
    monthly.set_wanted(request.user, wanted := "on" in request.POST)
    messages.success(request, _("The monthly e-mail is on.") if wanted else _("The monthly e-mail is off."))
    return redirect("usage")


def _usage_as_csv(report: Report) -> HttpResponseBase:
    lines = Lines(report)
    header = [lines.period, "group" if report.by == "month" else report.by, *AMOUNTS, "has_unknown_gpus"]
    rows = [
        (str(line["period"]), line["group"], *(round(line[name], 3) for name in AMOUNTS), int(line["has_unknown_gpus"]))
        for line in map(asdict, sorted(lines[:], key=lambda line: (line.period, line.group)))
    ]
    return csv_download(f"usage-by-{report.by}", header, rows)


def _waste_as_csv(report: Report, rows: list[waste.Waste]) -> HttpResponseBase:
    """What is unknown is an empty cell."""
    cells = ([row.group, *("" if one is None else round(one, 3) for one in row.figures.values())] for row in rows)
    return csv_download(f"waste-by-{report.by}", [report.by, *waste.FIGURES], cells)
