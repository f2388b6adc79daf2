"""The page that a proposed address is sent to. It is in this app because a cluster may have to vouch for its reader."""

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from accounts.auth import addresses
from clusters.access import address_proof
from core.refusals import shown_in


@login_not_required
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def confirm(request: HttpRequest, token: str) -> HttpResponse:
    """Opening the link changes nothing, since mail scanners open links too."""
    change = addresses.change_for_token(token)
    if change is None:
        return render(request, "accounts/link_expired.html", {"is_address": True}, status=404)
    owner = request.user if request.user.is_authenticated and request.user == change.user else None
    form = forms.Form(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with shown_in(form):
            if owner:
                addresses.confirm(change, owner)
                messages.success(request, _("Your e-mail address is changed."))
                return redirect("profile")
            address_proof.prove(change)
            messages.success(
                request, _("Your e-mail address is changed. A link to set your password is on its way to it.")
            )
            return redirect("sign-in")
    context = {
        "change": change,
        "form": form,
        "is_owner": bool(owner),
        "has_yet_to_join": change.user.logins.vacant().exists(),
        "logins": address_proof.logins_to_prove(change.user),
        "command": address_proof.command_for(change),
    }
    return render(request, "clusters/address_confirm.html", context)
