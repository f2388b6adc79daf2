"""What all API routes have in common: pages, one format, and one shape of error."""

from collections.abc import Iterable
from typing import Any

from django.core.exceptions import ValidationError
from django.http import Http404
from django.utils.translation import gettext as _
from rest_framework import exceptions, serializers
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import PageNumberPagination
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import exception_handler

from clusters.shell import ClusterError
from clusters.ssh.sftp import Cause
from core.errors import Conflict, TooManyAttempts
from files.transfers.outcomes import GAP, TOO_LARGE
from files.writing import CHANGED, EXISTS, IN_USE, MAY_BE_IN_USE

FILE_ERRORS = {
    Cause.MISSING.name: ("not_found", 404),
    Cause.DENIED.name: ("permission_denied", 403),
    EXISTS: ("conflict", 409),
    CHANGED: ("conflict", 409),
    IN_USE: ("conflict", 409),
    MAY_BE_IN_USE: ("conflict", 409),
    GAP: ("conflict", 409),
    TOO_LARGE: ("too_large", 413),
}


class Pages(PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000


class OneFormat(DefaultContentNegotiation):
    """Each route has one format, so a client that accepts only text/plain still gets a job's output."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type


def error_response(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Conflict):
        return Response(_body("conflict", error), 409)
    if isinstance(error, ClusterError):
        return Response(_body("cluster_unavailable", error), 503)
    if isinstance(error, TooManyAttempts):
        return Response(_body("throttled", error), 429)
    if isinstance(error, ValidationError) and not hasattr(error, "error_dict"):
        code, status = FILE_ERRORS.get(getattr(error, "code", ""), ("invalid", 400))
        return Response(_body(code, " ".join(error.messages)), status)
    if isinstance(error, ValidationError):
        error = exceptions.ValidationError(serializers.as_serializer_error(error))
    if isinstance(error, Http404):
        error = exceptions.NotFound(_("There is nothing at this address, or it is not yours to see."))
    response = exception_handler(error, context)
    if response is None:
        return None
    if isinstance(error, exceptions.ValidationError):
        response.data = _body("invalid", _("Some fields are not valid."), response.data)
    else:
        response.data = _body(response.data["detail"].code, response.data["detail"])
    return response


def _body(code: str, detail: object, fields: object = None) -> dict[str, object]:
    return {"code": code, "detail": str(detail), "fields": fields or {}}
