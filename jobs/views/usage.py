from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from accounts.authentication import SignedInRequest
from accounts.models import Project, Site, User
from core.refusals import shown_in
from core.spreadsheets import csv_download
from jobs.models import Usage
from jobs.usage.charts import charts_of
from jobs.usage.report import GROUPS, Report
from jobs.usage.totals import Totals

PAGE_SIZE = 100


class UsageForm(forms.Form):
    by = forms.ChoiceField(label=_("Group by"), choices={name: group.title for name, group in GROUPS.items()})
    start = forms.DateField(label=_("From"), widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"))
    end = forms.DateField(label=_("To"), widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"))
    q = forms.CharField(required=False, max_length=200)

    def report(self, reader: User) -> Report:
        wanted = self.cleaned_data
        return Report(reader, wanted["by"], wanted["start"], wanted["end"], search=wanted["q"])


@require_safe
def usage(request: SignedInRequest) -> HttpResponseBase:
    form = UsageForm({"by": "person", **Report.usual_period(), **request.GET.dict()})
    report = None
    if form.is_valid():
        with shown_in(form, "end"):
            report = form.report(request.user)
    if report and "csv" in request.GET:
        return _as_csv(report)
    used = Usage.objects.filter(user=request.user).values("project")
    context: dict[str, Any] = {
        "form": form,
        "report": report,
        "site_text": Site.current().acknowledgement,
        "projects": Project.objects.filter(pk__in=used).exclude(acknowledgement=""),
    }
    if report:
        context |= _figures(request, report)
    return render(request, "jobs/usage.html", context)


def _figures(request: SignedInRequest, report: Report) -> dict[str, Any]:
    totals = Totals(report)
    if totals.is_empty:
        return {}
    page = Paginator(totals.in_order(request.GET.get("sort", "")), PAGE_SIZE).get_page(request.GET.get("page"))
    return {"totals": totals, "page": page, "rows": totals.written(page.object_list), "charts": charts_of(totals)}


def _as_csv(report: Report) -> HttpResponseBase:
    header = ["day" if report.is_daily else "month", report.by, "core_hours", "gpu_hours"]
    lines = sorted(report.lines[:], key=lambda line: (line.period, line.group))
    rows = [(str(line.period), line.group, round(line.core_hours, 3), round(line.gpu_hours, 3)) for line in lines]
    return csv_download(f"usage-by-{report.by}", header, rows)
