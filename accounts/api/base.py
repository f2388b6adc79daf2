"""What the routes of every app share."""

import re
from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter
from rest_framework import exceptions, serializers, viewsets
from rest_framework.response import Response

from accounts.authentication import actor_of
from accounts.models import User

Data = dict[str, Any]
# PostgreSQL cannot look up a NUL, and half a surrogate pair cannot be quoted in an answer.
NOT_TEXT = re.compile("[\0\ud800-\udfff]")


class Routes(viewsets.GenericViewSet[Any]):
    http_method_names = ["get", "head", "post", "put", "delete"]  # The schema describes a route, not OPTIONS.
    scope: str
    filters: dict[str, str] = {}
    """For each parameter of the list, the field that must equal it."""

    @property
    def actor(self) -> User:
        return actor_of(self.request)

    def body(self, form: type[serializers.Serializer[Any]], **options: Any) -> Data:
        try:
            given = form(data=self.request.data, **options)
            if not _is_garbled(given.initial_data, given):
                return _checked(given)
        except RecursionError:
            pass
        raise exceptions.ParseError(_("This request could not be read."))

    def query(self, form: type[serializers.Serializer[Any]]) -> Data:
        return _checked(form(data=self.request.query_params))

    def show(self, row: object, status: int = 200) -> Response:
        return Response(self.get_serializer(row).data, status)

    def show_page(self, rows: Any) -> Response:
        return self.get_paginated_response(self.get_serializer(self.paginate_queryset(rows), many=True).data)

    def filter_queryset(self, queryset: Any) -> Any:
        query = self.request.query_params if self.action == "list" else {}
        return queryset.filter(**{field: query[name] for name, field in self.filters.items() if query.get(name)})


def parameters(*names: str) -> list[OpenApiParameter]:
    return [OpenApiParameter(name) for name in names]


def _checked(form: serializers.Serializer[Any]) -> Data:
    form.is_valid(raise_exception=True)
    return dict(form.validated_data)


def _is_garbled(value: object, field: object) -> bool:
    """A CharField is left to refuse such characters itself, with its name."""
    if isinstance(field, serializers.CharField):
        return False
    if isinstance(value, dict):
        pairs = value.lists() if isinstance(value, QueryDict) else value.items()
        return any(_is_garbled(inner, getattr(field, "fields", {}).get(name)) for name, inner in pairs)
    if isinstance(value, list):
        return any(_is_garbled(inner, getattr(field, "child", None)) for inner in value)
    return isinstance(value, str) and bool(NOT_TEXT.search(value))
