"""The approver's side: the inbox, and one page for each request."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from accounts import admission, memberships
from accounts.authentication import SignedInRequest
from accounts.forms.decisions import DecisionForm
from accounts.models import AccountRequest, Membership

RECENT = 10


@require_safe
def inbox(request: SignedInRequest) -> HttpResponse:
    accounts = AccountRequest.objects.decided_by(request.user).select_related("supervisor")
    access = Membership.objects.awaiting(request.user).select_related("user", "project").order_by("created_at")
    context = {
        "account_requests": accounts.pending(),
        "access_requests": access,
        "decided": accounts.filter(decided_at__isnull=False).order_by("-decided_at")[:RECENT],
    }
    return render(request, "accounts/inbox.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def account_request(request: SignedInRequest, pk: UUID) -> HttpResponse:
    application = get_object_or_404(AccountRequest.objects.decided_by(request.user), pk=pk)
    form = DecisionForm(request.POST or None)
    if form.is_valid():
        if form.cleaned_data["decision"] == "approve":
            admission.approve(application, request.user, form.cleaned_data["reason"])
        else:
            admission.decline(application, request.user, form.cleaned_data["reason"])
        messages.success(request, _("Your decision is recorded, and the applicant is being told."))
        return redirect(application)
    return render(request, "accounts/account_request.html", {"application": application, "form": form})


@require_http_methods(["GET", "HEAD", "POST"])
def access_request(request: SignedInRequest, pk: int) -> HttpResponse:
    membership = get_object_or_404(Membership.objects.visible_to(request.user), pk=pk)
    form = DecisionForm(request.POST or None)
    if form.is_valid():
        memberships.DECISIONS[form.cleaned_data["decision"]](membership, request.user, form.cleaned_data["reason"])
        return redirect(membership)
    context = {"membership": membership, "form": form, "may_decide": memberships.may_decide(membership, request.user)}
    return render(request, "accounts/access_request.html", context)
