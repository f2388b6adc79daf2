from django import forms
from django.http import HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from accounts.authentication import SignedInRequest
from accounts.models import Project, Site
from core.refusals import shown_in
from core.spreadsheets import csv_download
from jobs.models import Usage
from jobs.usage.report import GROUPS, Report


class UsageForm(forms.Form):
    by = forms.ChoiceField(label=_("By"), choices={name: group.title for name, group in GROUPS.items()})
    start = forms.DateField(label=_("From"), widget=forms.DateInput({"type": "date"}))
    end = forms.DateField(label=_("To"), widget=forms.DateInput({"type": "date"}))


@require_safe
def usage(request: SignedInRequest) -> HttpResponseBase:
    form = UsageForm({"by": "person", **Report.usual_period(), **request.GET.dict()})
    report = None
    if form.is_valid():
        with shown_in(form, "end"):
            report = Report(request.user, **form.cleaned_data)
    if report and "csv" in request.GET:
        return _as_csv(report)
    used = Usage.objects.filter(user=request.user).values("project")
    context = {
        "form": form,
        "report": report,
        "totals": report and report.totals,
        "site_text": Site.current().acknowledgement,
        "projects": Project.objects.filter(pk__in=used).exclude(acknowledgement=""),
    }
    return render(request, "jobs/usage.html", context)


def _as_csv(report: Report) -> HttpResponseBase:
    header = ["day" if report.is_daily else "month", report.by, "core_hours", "gpu_hours"]
    lines = sorted(report.lines[:], key=lambda line: (line.period, line.group))
    rows = [(str(line.period), line.group, round(line.core_hours, 3), round(line.gpu_hours, 3)) for line in lines]
    return csv_download(f"usage-by-{report.by}", header, rows)
