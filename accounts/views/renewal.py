"""The page on which people ask for longer. It also opens by a mailed link, for those who can no longer sign in."""

from datetime import timedelta

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from accounts.approvals import inbox, renewals
from accounts.auth import rate_limits
from accounts.authentication import SignedInRequest
from accounts.forms.decisions import DecisionForm, RenewalForm
from accounts.forms.fields import is_id
from accounts.models import Membership, Site, User


@require_http_methods(["GET", "HEAD", "POST"])
def renew(request: SignedInRequest) -> HttpResponse:
    return _page(request, request.user)


@login_not_required
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def renew_by_link(request: HttpRequest, token: str) -> HttpResponse:
    if person := renewals.person_for_token(token):
        return _page(request, person)
    return render(request, "accounts/link_expired.html", {"is_renewal": True}, status=404)


def _page(request: HttpRequest, person: User) -> HttpResponse:
    dated = person.memberships.exclude(ends_on=None).select_related("project")
    terms: list[Membership | None] = [None] if person.ends_on else []
    terms += [membership for membership in dated if membership.is_renewable]
    proposal = Site.current().usual_end or timezone.localdate() + timedelta(days=365)
    rows = []
    for membership in terms:
        prefix = f"term{membership.pk if membership else ''}"
        is_sent = request.POST.get("term") == prefix
        form = RenewalForm(request.POST if is_sent else None, prefix=prefix, initial={"ends_on": proposal})
        if form.is_valid():
            rate_limits.ANSWERS_BY_APPLICANT.spend(person.email or person.username)
            renewals.request_renewal(person, membership, **form.cleaned_data)
            messages.success(request, _("Your request is saved. You will get an e-mail when it is decided."))
            return redirect(request.path)
        rows.append((membership, form, person.renewals.filter(membership=membership).first()))
    answer = DecisionForm(request.POST if is_id(request.POST.get("about", "")) else None)
    if answer.is_valid():
        inbox.answer(get_object_or_404(person.renewals, pk=request.POST["about"]), answer.cleaned_data["remark"])
        return redirect(request.path)
    return render(request, "accounts/renew.html", {"person": person, "rows": rows, "form": answer})
