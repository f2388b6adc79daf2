"""What the routes of every app share."""

from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter
from rest_framework import exceptions, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.authentication import actor_of
from accounts.models import User
from core.staff import require_staff

Data = dict[str, Any]


class ApiViewSet(viewsets.GenericViewSet[Any]):
    http_method_names = ["get", "head", "post", "put", "delete"]  # The schema describes a route, not OPTIONS.
    scope: str

    @property
    def actor(self) -> User:
        return actor_of(self.request)

    def body(self, form: type[serializers.Serializer[Any]], **options: Any) -> Data:
        options.setdefault("context", self.get_serializer_context())
        try:
            return _checked(form(data=self.request.data, **options))
        except RecursionError:
            raise exceptions.ParseError(_("This request could not be read.")) from None

    def query(self, form: type[serializers.Serializer[Any]]) -> Data:
        return _checked(form(data=self.request.query_params, context=self.get_serializer_context()))

    def show(self, row: object, status: int = 200) -> Response:
        return Response(self.get_serializer(row).data, status)

    def show_page(self, rows: Any) -> Response:
        return self.get_paginated_response(self.get_serializer(self.paginate_queryset(rows), many=True).data)

    def filter_queryset(self, queryset: Any) -> Any:
        """Filters are for lists. DRF would also apply them to the lookup of one row."""
        return super().filter_queryset(queryset) if self.action == "list" else queryset


class StaffViewSet(ApiViewSet):
    def check_permissions(self, request: Request) -> None:
        """Before anything is looked up or read, so that nobody else learns who has an account."""
        super().check_permissions(request)
        require_staff(self.actor)


def parameters(*names: str) -> list[OpenApiParameter]:
    return [OpenApiParameter(name) for name in names]


def _checked(form: serializers.Serializer[Any]) -> Data:
    for name, value in dict.items(form.initial_data) if isinstance(form.initial_data, dict) else ():
        try:
            _require_storable(value)
        except serializers.ValidationError as error:
            raise serializers.ValidationError({name: error.detail}) from None
    form.is_valid(raise_exception=True)
    return dict(form.validated_data)


def _require_storable(value: object) -> None:
    """No NUL or half character. A text field sees to that, but a slug is looked up, and a choice quoted, as it came."""
    if isinstance(value, str):
        serializers.CharField(allow_blank=True).run_validation(value)
    elif isinstance(value, dict | list):
        # A QueryDict's own values are only the last of each name.
        for part in dict.values(value) if isinstance(value, dict) else value:
            _require_storable(part)
