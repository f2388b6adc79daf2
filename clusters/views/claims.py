from typing import Any

from django import forms
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import SetPasswordForm
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from accounts.auth import rate_limits
from accounts.authentication import SignedInRequest
from accounts.models import Site, User
from clusters.access import claims, ownership
from clusters.access.logins import check_again
from clusters.models import Cluster, Identity, Login
from clusters.models.cluster import validate_unix_name
from core.refusals import shown_in

PROVEN = _("The account is yours. Keep the line in authorized_keys: the portal logs in with it.")


class ClaimForm(forms.Form):
    cluster = forms.ModelChoiceField(
        Cluster.objects.visible_to(None).connected().exclude(identity=Identity.SHARED),
        empty_label=None,
        to_field_name="slug",
        label=_("Cluster"),
    )
    name = forms.CharField(
        label=_("Your login (username) on the cluster"),
        max_length=64,
        validators=[validate_unix_name],
        widget=forms.TextInput({"autocapitalize": "none"}),
    )


class NewcomerForm(ClaimForm):
    full_name = forms.CharField(label=_("Full name"), max_length=150)
    email = forms.EmailField(label=_("E-mail"), max_length=254, help_text=_("We will send a link to confirm it."))
    accept_policy = forms.BooleanField(label=_("I accept the usage policy"))

    def clean(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if name != "accept_policy"}


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def start(request: HttpRequest) -> HttpResponse:
    actor = request.user if request.user.is_authenticated else None
    form = (ClaimForm if actor else NewcomerForm)(request.POST or None)
    if form.is_valid():
        rate_limits.FORMS_BY_ADDRESS.spend(rate_limits.client_address(request))
        if claim := claims.start(actor=actor, **form.cleaned_data):
            return redirect(claim)
        request.session["applied_as"] = form.cleaned_data["email"]
        return redirect("applied")
    return render(request, "clusters/claim.html", {"form": form, "site": Site.current()})


@login_not_required
@never_cache
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def status(request: HttpRequest, token: str) -> HttpResponse:
    claim = claims.claim_for_token(token)
    if claim is None or claim.user not in (None, request.user):
        return render(request, "accounts/link_expired.html", {"is_claim": True}, status=404)
    data = request.POST if request.method == "POST" else None
    form = forms.Form(data) if claim.user else SetPasswordForm(User(), data)
    if form.is_valid():
        rate_limits.FORMS_BY_ADDRESS.spend(rate_limits.client_address(request))
        is_newcomer = claim.user is None
        with shown_in(form):
            user = claims.prove(claim, password=form.cleaned_data.get("new_password1")).user
            if is_newcomer:
                auth.login(request, user)
            messages.success(request, PROVEN)
            return redirect("home")
    return render(request, "clusters/claim_status.html", {"claim": claim, "form": form})


@require_POST
def check_logins(request: SignedInRequest) -> HttpResponse:
    for login in request.user.logins.unproven().select_related("cluster"):
        if login.cluster.slug == request.POST.get("prove"):
            _prove(request, login)
    check_again(request.user)
    if "prove" not in request.POST:
        messages.info(request, _("The portal is checking. The result will show below in a moment."))
    return redirect("home" if request.POST.get("from") == "home" else "profile")


def _prove(request: SignedInRequest, login: Login) -> None:
    try:
        ownership.prove_by_key(login, request.user)
    except ValidationError as error:
        messages.error(request, error.message)
    else:
        messages.success(request, PROVEN)
