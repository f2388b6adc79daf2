"""Sends whoever is not signed in to the sign-in page, and afterwards back to where they were."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseRedirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _


def page_of_form(request: HttpRequest) -> str:
    """The portal's page from which a form was sent, if the browser says."""
    page = request.headers.get("Referer", "")
    return page if url_has_allowed_host_and_scheme(page, {request.get_host()}) else ""


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> HttpResponseRedirect:
        """A form's own address may take only POST, so the way back is to its page. unsent.js refills it there."""
        page = page_of_form(request)
        if request.method != "POST" or not page:
            return super().handle_no_permission(request, view_func)
        # A request that a script made shows no page, so its message would turn up later.
        if request.headers.get("Sec-Fetch-Mode", "navigate") == "navigate":
            words = _("Your sign-in has expired, so nothing was done. Sign in again to go back to your form.")
            messages.warning(request, words, extra_tags="turned-away")
        return redirect_to_login(page)
