"""The committed schema, and a page made from it that needs no script and no other host."""

import functools
import json
from pathlib import Path
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

SCHEMA_FILE = Path(__file__).with_name("openapi.json")

Json = dict[str, Any]


@functools.cache
def _schema() -> Json:
    return dict(json.loads(SCHEMA_FILE.read_text()))


@login_not_required
@require_safe
def schema(request: HttpRequest) -> HttpResponse:
    return JsonResponse(_schema())


@login_not_required
@require_safe
def reference(request: HttpRequest) -> HttpResponse:
    operations = [
        {
            "group": operation["tags"][0],
            "route": f"{method.upper()} {path}",
            "words": operation.get("description", ""),
            "scope": operation["x-scope"],
            "takes": _parameters(operation) + _fields(_content(operation.get("requestBody", {}))),
            "gives": _fields(_content(next(iter(operation["responses"].values())))),
        }
        for path, methods in _schema()["paths"].items()
        for method, operation in methods.items()
    ]
    return render(request, "api_reference.html", {"operations": operations})


def _content(message: Json) -> Json:
    return _resolved(message.get("content", {}).get("application/json", {}).get("schema", {}))


def _resolved(shape: Json) -> Json:
    return _schema()["components"]["schemas"][shape["$ref"].rpartition("/")[2]] if "$ref" in shape else shape


def _parameters(operation: Json) -> list[Json]:
    given = (one for one in operation.get("parameters", []) if one["in"] != "path")
    return [
        _field(one["name"], one["schema"] | {"description": one.get("description", "")}, one.get("required"))
        for one in given
    ]


def _fields(shape: Json, prefix: str = "") -> list[Json]:
    found = []
    for name, inner in shape.get("properties", {}).items():
        found.append(_field(prefix + name, inner, name in shape.get("required", [])))
        found += _fields(_resolved(inner.get("items", {})), f"{prefix}{name}[].")
    return found


def _field(name: str, shape: Json, is_required: object) -> Json:
    kind = " | ".join(filter(None, shape.get("enum", []))) or shape.get("format") or shape.get("type", "")
    return {"name": name, "kind": kind, "words": shape.get("description", ""), "is_required": is_required}
