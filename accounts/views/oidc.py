"""Signing in through an OpenID provider. Authlib is imported on use, so that a site without one does not pay for it."""

import logging

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from accounts.auth import rate_limits
from accounts.auth.single_sign_on import Visitor, holder_of, oidc, person_for
from accounts.models import User
from accounts.views import sign_on
from accounts.views.sign_in import next_page
from core.errors import ProviderFailed

logger = logging.getLogger(__name__)


@login_not_required
@never_cache
@require_safe
def begin(request: HttpRequest) -> HttpResponse:
    if not settings.PORTAL_OIDC_ISSUER:
        raise Http404
    rate_limits.PROVIDER_VISITS_BY_ADDRESS.spend(rate_limits.client_address(request))
    request.session["after_sign_in"] = next_page(request)
    try:
        return oidc.begin(request)
    except ProviderFailed as error:
        return _failed(request, error)


@login_not_required
@never_cache
@require_safe
def finish(request: HttpRequest) -> HttpResponse:
    if not settings.PORTAL_OIDC_ISSUER:
        raise Http404
    try:
        claims = oidc.finish(request)
    except ProviderFailed as error:
        return _failed(request, error)
    visitor = Visitor(settings.PORTAL_OIDC_ISSUER, claims.subject, claims.label)
    if user := person_for(visitor):
        return _sign_in(request, user)
    if request.user.is_authenticated:
        sign_on.offer(request, visitor)
        return redirect("sign-on")
    if not claims.is_verified:
        return _refuse(
            request, _("The sign-in provider has not verified your e-mail address. Sign in with a password instead.")
        )
    if holder := holder_of(claims.email):
        return _ask_owner(request, holder, visitor)
    request.session["known_as"] = {"name": claims.name, "email": claims.email}
    messages.info(request, _("You have no account here yet. Request one below."))
    return redirect("apply")


def _sign_in(request: HttpRequest, user: User) -> HttpResponse:
    if not user.is_active:
        return _closed(request)
    target = request.session.pop("after_sign_in", "home")
    auth.login(request, user)
    return redirect(target)


def _ask_owner(request: HttpRequest, holder: User, visitor: Visitor) -> HttpResponse:
    if not holder.is_active:
        return _closed(request)
    if holder.identities.filter(issuer=visitor.issuer).exists():
        return _refuse(
            request, _("The account with this e-mail address is linked to someone else at the sign-in provider.")
        )
    sign_on.offer(request, visitor)
    words = _(
        "An account here has your e-mail address. To link it, sign in once with this portal's own password. If "
        "you have none, set one with the link below."
    )
    messages.info(request, words)
    return redirect_to_login(reverse("sign-on"))


def _closed(request: HttpRequest) -> HttpResponse:
    return _refuse(
        request, _("Your account is closed. Use the password link below to get an e-mail on how to renew it.")
    )


def _failed(request: HttpRequest, error: ProviderFailed) -> HttpResponse:
    logger.warning("Single sign-on failed: %s", error)
    return _refuse(request, _("Signing in through the provider did not work. Try again."))


def _refuse(request: HttpRequest, words: str) -> HttpResponse:
    messages.error(request, words)
    return redirect("sign-in")
