"""Checks a site file's tables and saves them as rows, naming the place of any mistake."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from django.core.exceptions import ValidationError
from django.db import models

M = TypeVar("M", bound=models.Model)
Table = Mapping[str, Any]

KINDS = {str: "text in quotes", int: "a whole number", bool: "true or false", list: "a list", dict: "a table"}


class SiteFileError(Exception):
    def __init__(self, where: str, message: str) -> None:
        super().__init__(f"{where}: {message}")


def tables(key: str, parent: Table, keys: Mapping[str, type], prefix: str = "") -> Iterator[tuple[str, Table]]:
    for number, table in enumerate(parent.get(key, []), 1):
        where = f"{prefix}{key}[{number}]"
        yield where, check(where, table, keys)


def check(where: str, table: object, keys: Mapping[str, type]) -> Table:
    if not isinstance(table, dict):
        raise SiteFileError(where, f"expected {KINDS[dict]}")
    for key, value in table.items():
        if key not in keys:
            raise SiteFileError(where, f"unknown key {key!r}; the keys here are {', '.join(sorted(keys))}")
        if keys[key] not in (type(value), object):
            raise SiteFileError(f"{where}.{key}", f"expected {KINDS[keys[key]]}")
    return table


def find(where: str, model: type[M], field: str, value: object) -> M:
    found = model._default_manager.filter(**{f"{field}__iexact": str(value)}).first()
    if found is None:
        raise SiteFileError(where, f"no {model._meta.verbose_name} has the {field} {value!r}")
    return found


def save(where: str, row: models.Model, values: Table) -> None:
    for name, value in values.items():
        setattr(row, name, value.strip() if isinstance(value, str) else value)
    try:
        row.full_clean()
    except ValidationError as error:
        name, messages = next(iter(error.message_dict.items()))
        raise SiteFileError(where if name == "__all__" else f"{where}.{name}", " ".join(messages)) from None
    row.save()
