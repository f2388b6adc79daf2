from django import forms
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from accounts.authentication import SignedInRequest
from accounts.models import AuditEvent
from accounts.spreadsheets import csv_download

SEARCHED = ("subject", "detail", "actor__name", "actor__username", "actor__email")


class AuditForm(forms.Form):
    q = forms.CharField(label=_("Search"), required=False, max_length=200)
    action = forms.ChoiceField(
        label=_("What"), required=False, choices=[("", _("Anything")), *AuditEvent.Action.choices]
    )
    start = forms.DateField(label=_("From"), required=False, widget=forms.DateInput({"type": "date"}))
    end = forms.DateField(label=_("To"), required=False, widget=forms.DateInput({"type": "date"}))

    def events(self) -> QuerySet[AuditEvent]:
        if not self.is_valid():
            return AuditEvent.objects.none()
        data = self.cleaned_data
        exact = {"action": data["action"], "at__date__gte": data["start"], "at__date__lte": data["end"]}
        words = Q(*((f"{name}__icontains", data["q"]) for name in SEARCHED if data["q"]), _connector="OR")
        return AuditEvent.objects.filter(words, **{name: value for name, value in exact.items() if value})


@require_safe
def audit_log(request: SignedInRequest) -> HttpResponseBase:
    if not request.user.is_staff:
        raise PermissionDenied(_("The audit log is for administrators."))
    form = AuditForm(request.GET)
    if "csv" in request.GET and form.is_valid():
        events = form.events().values_list("at", "actor__username", "action", "subject", "detail").iterator()
        rows = ((at.isoformat(), *rest) for at, *rest in events)
        return csv_download("audit", ["at", "actor", "action", "subject", "detail"], rows)
    page = Paginator(form.events().select_related("actor"), 50).get_page(request.GET.get("page"))
    return render(request, "accounts/audit.html", {"page": page, "form": form})
