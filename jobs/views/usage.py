from datetime import timedelta
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from accounts.authentication import SignedInRequest
from accounts.models import Project, Site
from accounts.spreadsheets import csv_download
from jobs.models import Usage
from jobs.usage_report import GROUPS, Report

MAX_DAYS = 3660


class UsageForm(forms.Form):
    by = forms.ChoiceField(label=_("By"), choices={name: group.title for name, group in GROUPS.items()})
    start = forms.DateField(label=_("From"), widget=forms.DateInput({"type": "date"}))
    end = forms.DateField(label=_("To"), widget=forms.DateInput({"type": "date"}))

    def clean(self) -> Any:
        if not self.errors and not 0 <= (self.cleaned_data["end"] - self.cleaned_data["start"]).days <= MAX_DAYS:
            raise ValidationError({"end": _("Give an end that is after the start, by ten years at most.")})
        return self.cleaned_data


@require_safe
def usage(request: SignedInRequest) -> HttpResponseBase:
    today = timezone.localdate()
    form = UsageForm({"by": "person", "start": str(today - timedelta(days=29)), "end": str(today)} | request.GET.dict())
    report = Report(request.user, **form.cleaned_data) if form.is_valid() else None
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
