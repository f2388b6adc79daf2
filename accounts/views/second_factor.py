import base64
import secrets

import segno
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from accounts.auth import second_factor
from accounts.authentication import SignedInRequest
from accounts.forms.sign_in import CodeForm
from accounts.models import Site
from accounts.views.sign_in import next_page
from core.refusals import shown_in

OFFERED_KEY = "offered_totp_key"


@never_cache
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def enter_code(request: SignedInRequest) -> HttpResponse:
    if not request.user.encrypted_totp_key:
        return redirect(next_page(request))
    form = CodeForm(request.POST or None)
    if form.is_valid():
        with shown_in(form, "code"):
            second_factor.check(request.user, form.cleaned_data["code"])
            second_factor.mark_passed(request, request.user)
            return redirect(next_page(request))
    return render(request, "accounts/sign_in_code.html", {"form": form})


@never_cache
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def manage(request: SignedInRequest) -> HttpResponse:
    user, form = request.user, CodeForm(request.POST or None)
    context = {"form": form, "is_required": second_factor.is_required_of(user), "next": next_page(request)}
    if user.encrypted_totp_key:
        if "remove" in request.POST and form.is_valid():
            with shown_in(form, "code"):
                second_factor.check(user, form.cleaned_data["code"])
                second_factor.remove(user, user)
                messages.success(request, _("Two-factor authentication is turned off."))
                return redirect("profile")
        return render(request, "accounts/second_factor.html", context)

    key = bytes.fromhex(request.session.setdefault(OFFERED_KEY, secrets.token_hex(20)))
    if form.is_valid():
        with shown_in(form, "code"):
            context["recovery_codes"] = second_factor.set_up(user, key, form.cleaned_data["code"])
            del request.session[OFFERED_KEY]
            second_factor.mark_passed(request, user)
    picture = segno.make(second_factor.totp(key).get_provisioning_uri(user.username, Site.current().shown_name))
    context |= {"key": base64.b32encode(key).decode(), "picture": picture.svg_inline(scale=4, light="#fff")}
    return render(request, "accounts/second_factor.html", context)
