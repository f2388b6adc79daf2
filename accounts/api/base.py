"""What the routes of every app share."""

from typing import Any

from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers, viewsets
from rest_framework.response import Response

from accounts.authentication import actor_of
from accounts.models import User

Data = dict[str, Any]


class Routes(viewsets.GenericViewSet[Any]):
    scope: str
    filters: dict[str, str] = {}
    """For each parameter of the list, the field that must equal it."""

    @property
    def actor(self) -> User:
        return actor_of(self.request)

    def body(self, form: type[serializers.Serializer[Any]], **options: Any) -> Data:
        return _checked(form(data=self.request.data, **options))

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
