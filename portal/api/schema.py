"""What drf-spectacular cannot see for itself: the token, and the one shape of error."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from rest_framework import serializers


class ErrorSerializer(serializers.Serializer[None]):
    code = serializers.CharField()
    detail = serializers.CharField()
    fields = serializers.DictField()  # type: ignore[assignment]


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "accounts.authentication.BearerTokenAuthentication"
    name = "token"
    priority = 1

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class Schema(AutoSchema):
    def _map_basic_serializer(self, serializer: Any, direction: Any) -> Any:
        """In an answer, an integer's bounds would be only its column's, which differ between databases."""
        schema: Any = super()._map_basic_serializer(serializer, direction)  # type: ignore[no-untyped-call]
        for field in schema.get("properties", {}).values():
            if direction == "response" and field.get("type") == "integer":
                for key in ("minimum", "maximum", "format"):
                    field.pop(key, None)
        return schema

    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        operation: Any = super().get_operation(*args, **kwargs)
        error = {"application/json": {"schema": self.resolve_serializer(ErrorSerializer(), "response").ref}}
        operation["responses"]["default"] = {"description": "An error", "content": error}
        return operation | {"x-scope": str(self.view.scope)}  # type: ignore[attr-defined]
