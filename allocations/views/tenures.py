"""The runs under a person's Unix name that may be an earlier owner's, and staff's word on them."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Max, Min, QuerySet, Sum
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from accounts.people.finding import matching
from allocations.ledger import tenures
from allocations.ledger.attribution import named_logins
from allocations.models import Usage
from clusters.models import Cluster, Login
from core.refusals import shown_in
from core.staff import staff_only

PAGE_SIZE = 500
SHOWS = [("confirmed", gettext_lazy("Confirmed")), ("all", gettext_lazy("Everyone"))]


class TenureForm(forms.Form):
    since = forms.DateField(
        label=gettext_lazy("Theirs since"), required=False, widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d")
    )


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
def earlier_runs(request: SignedInRequest, slug: str) -> HttpResponse:
    cluster = get_object_or_404(Cluster.objects.connected(), slug=slug)
    form = TenureForm(request.POST if request.method == "POST" else None)
    ticked = [name for name in request.POST.getlist("login") if name.isprintable()]
    if form.is_valid():
        with shown_in(form, "since"):
            tenures.confirm(cluster, request.user, ticked, form.cleaned_data["since"])
            messages.success(request, _("Confirmed. The reports follow within a minute."))
            return redirect(request.get_full_path())
    wanted = matching(request.GET.get("q", ""), ("name", "user__name"))
    logins = _listed(cluster, request.GET.get("show")).filter(wanted)
    page = Paginator(logins.select_related("user", "tenure"), PAGE_SIZE).get_page(request.GET.get("page"))
    spans = _spans(cluster, [login.name for login in page])
    rows = [(login, spans[login.name]) for login in page]
    context = {"cluster": cluster, "form": form, "page": page, "rows": rows, "ticked": ticked, "shows": SHOWS}
    return render(request, "allocations/earlier_runs.html", context)


def _listed(cluster: Cluster, show: str | None) -> QuerySet[Login]:
    """At first only the open cases, so that confirming them all overturns nothing that is known."""
    if show == "confirmed":
        return named_logins(cluster).filter(tenure__is_confirmed=True)
    return named_logins(cluster) if show == "all" else tenures.in_doubt(cluster)


def _spans(cluster: Cluster, names: Collection[str]) -> dict[str, list[dict[str, Any]]]:
    """By name, the runs that are withheld under each uid."""
    days = Usage.objects.filter(is_month__in=[False], consumer__in=tenures.withheld(cluster).filter(owner__in=names))
    sums = days.exclude(core_seconds=0, runs=0).values("consumer__owner", "consumer__uid")
    spans = defaultdict(list)
    rows = sums.annotate(first=Min("day"), last=Max("day"), ended=Sum("runs"), one=Min("consumer"))
    for span in rows.order_by("first"):
        spans[span["consumer__owner"]].append(span)
    return spans
