"""How the pages show what a service refused."""

from collections.abc import Callable

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views import defaults

from accounts.auth.sign_in_required import page_of_form
from clusters.shell import ClusterError
from core.errors import Conflict, TooManyAttempts
from files.transfers.orders import length_of
from gateway.messages import ORDER_HEADER, UPLOAD


class RefusalMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        # Before anything reads the body.
        length = length_of(request) or 0
        # An upload stays with the gateway. Any other body is held in memory.
        is_upload = bool(UPLOAD.fullmatch(f"{request.method} {request.path}")) and (
            request.method == "PUT" or request.content_type == "application/octet-stream"
        )
        most = settings.PORTAL_MAX_UPLOAD_BYTES if is_upload else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if length > most:
            too_large = (
                _("That is too large to upload. Use rsync.")
                if is_upload
                else _("That is too large. A request may be at most 8 MiB, and a script or a text 1 MiB.")
            )
            return _refuse(request, 413, "too_large", too_large)
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):  # PostgreSQL cannot look one up.
            return _refuse(request, 400, "invalid", _("A name cannot hold a NUL character."))
        # A client that follows the usual redirect turns this into a GET, which looks like success.
        if (
            request.path.startswith("/api/")
            and not request.path.endswith("/")
            and request.method not in ("GET", "HEAD")
        ):
            return _refuse(request, 400, "invalid", _("End the path with a slash. Nothing was done."))
        response = self.get_response(request)
        # A client would take an order for the file that it asked for, or for the success of its upload.
        if ORDER_HEADER in response and request.META.get("portal.lacks_gateway"):
            cause = _("Nothing was transferred, because the portal was not started with cluster-portal serve.")
            return _refuse(request, 503, "server_error", cause)
        return response

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, Conflict):
            messages.warning(request, str(exception))
            return redirect(request.get_full_path())
        if isinstance(exception, TooManyAttempts):
            return _refuse(request, 429, "throttled", str(exception))
        if isinstance(exception, ClusterError):
            return _refuse(request, 503, "cluster_unavailable", str(exception))
        return None


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _refuse(request, 404, "not_found", _("There is nothing at this address, or it is not yours to see."))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        return _refuse(request, 400, "invalid", _("This request could not be read."))
    return defaults.bad_request(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    if request.path.startswith("/api/"):
        return _refuse(request, 500, "server_error", _("Something went wrong in the portal. Its log has the cause."))
    return defaults.server_error(request)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _refuse(request, 403, "permission_denied", str(exception) or _("You may not do this."))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    cause = _("This form is out of date, perhaps because you signed in again in another tab. Nothing was done.")
    if request.path.startswith("/api/"):
        return _refuse(request, 403, "permission_denied", cause)
    return render(
        request, "refused.html", {"status": 403, "detail": cause, "form_page": page_of_form(request)}, status=403
    )


def _refuse(request: HttpRequest, status: int, code: str, detail: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"code": code, "detail": detail, "fields": {}}, status=status)
    return render(request, "refused.html", {"status": status, "detail": detail}, status=status)
