from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from accounts.auth import addresses, own_keys, tokens
from accounts.authentication import SignedInRequest
from accounts.forms.profile import KeyForm, TokenForm
from core.refusals import shown_in
from core.sorting import sort_by

TOKEN_SORTS = {"name": "name", "used": "last_used_at", "expiry": "ends_on"}
KEY_SORTS = {"name": "label", "added": "created_at"}


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def profile(request: SignedInRequest) -> HttpResponse:
    form, secret = TokenForm(request.user, request.POST or None), None
    if form.is_valid():
        # No redirect: that would mean keeping the token somewhere.
        form, secret = TokenForm(request.user), tokens.create_token(request.user, **form.cleaned_data)
    context = {
        "form": form,
        "secret": secret,
        "tokens": sort_by(request, request.user.api_tokens.all(), TOKEN_SORTS),
        "address_change": addresses.waiting_for(request.user),
        "has_sign_on": bool(settings.PORTAL_OIDC_ISSUER or settings.PORTAL_LDAP_URL),
    }
    return render(request, "accounts/profile.html", context)


@require_POST
def refuse_address(request: SignedInRequest) -> HttpResponse:
    addresses.withdraw(request.user, request.user)
    messages.success(request, _("Your e-mail address stays as it is."))
    return redirect("profile")


@require_POST
def revoke_token(request: SignedInRequest, pk: int) -> HttpResponse:
    tokens.revoke_token(get_object_or_404(request.user.api_tokens, pk=pk), request.user)
    messages.success(request, _("The token no longer works."))
    return redirect("profile")


@sensitive_post_parameters("key")
@require_http_methods(["GET", "HEAD", "POST"])
def keys(request: SignedInRequest) -> HttpResponse:
    form = KeyForm(request.POST or None)
    if form.is_valid():
        with shown_in(form, "key"):
            own_keys.add_key(request.user, form.cleaned_data["key"], form.cleaned_data["label"])
            messages.success(request, _("The key is saved."))
            return redirect("keys")
    own = sort_by(request, request.user.ssh_keys.all(), KEY_SORTS)
    return render(request, "accounts/keys.html", {"form": form, "keys": own})


@require_POST
def remove_key(request: SignedInRequest, pk: int) -> HttpResponse:
    own_keys.remove_key(get_object_or_404(request.user.ssh_keys, pk=pk), request.user)
    messages.success(request, _("The key is being removed from your accounts."))
    return redirect("keys")
