"""Checks a site file's tables and saves them as rows, naming the place of any mistake."""

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from django.core.exceptions import ValidationError
from django.db import models

M = TypeVar("M", bound=models.Model)
Table = Mapping[str, Any]

MAX_SEARCHED_LINES = 1000
KINDS = {str: "text in quotes", int: "a whole number", bool: "true or false", list: "a list", dict: "a table"}
BRACKETS: dict[tuple[type, type], str] = {
    (dict, list): "; a heading for each entry has [[double brackets]]",
    (list, dict): "; its heading has [single brackets]",
}


class SiteFileError(Exception):
    def __init__(self, where: str, message: str, key: str = "") -> None:
        super().__init__(f"{where}: {message}")
        parts = re.findall(r"\[(\d+)\]|([^.\[]+)", where.removeprefix("the file"))
        self.path: list[str | int] = [name or int(number) - 1 for number, name in parts] + [key] * bool(key)

    def line_in(self, text: str) -> int | None:
        """tomllib keeps no positions, so this finds the shortest start of the file that has the place."""
        lines, depth, found, next_line = text.split("\n"), 0, None, 1
        for count in range(1, min(len(lines), MAX_SEARCHED_LINES) + 1):
            with suppress(tomllib.TOMLDecodeError):
                if (reached := _depth(tomllib.loads("\n".join(lines[:count]) + "\n"), self.path)) > depth:
                    depth, found = reached, next_line
                next_line = count + 1
        return found if len(lines) <= MAX_SEARCHED_LINES else None


def _depth(value: Any, path: list[str | int]) -> int:
    try:
        return 1 + _depth(value[path[0]], path[1:])
    except (LookupError, TypeError):
        return 0


def tables(key: str, parent: Table, keys: Mapping[str, type], prefix: str = "") -> Iterator[tuple[str, Table]]:
    """A table that was copied and not renamed would otherwise overwrite the first, unnoticed."""
    seen: dict[str, str] = {}
    identity = next((name for name in ("slug", "email") if name in keys), "")
    for number, table in enumerate(parent.get(key, []), 1):
        where = f"{prefix}{key}[{number}]"
        name = check(where, table, keys).get(identity, "").strip()
        if name and (first := seen.setdefault(name.lower(), where)) != where:
            raise SiteFileError(f"{where}.{identity}", f"expected one of its own, but {first} has {name!r} too")
        yield where, table


def check(where: str, table: object, keys: Mapping[str, type]) -> Table:
    if not isinstance(table, dict):
        raise SiteFileError(where, f"expected {KINDS[dict]}")
    for key, value in table.items():
        if key not in keys:
            raise SiteFileError(where, f"unknown key {key!r}; the keys here are {', '.join(sorted(keys))}", key)
        if keys[key] not in (type(value), object):
            hint = BRACKETS.get((type(value), keys[key]), "")
            raise SiteFileError(f"{where}.{key}".removeprefix("the file."), f"expected {KINDS[keys[key]]}{hint}")
        if any(isinstance(text, str) and "\0" in text for text in (value if isinstance(value, list) else [value])):
            raise SiteFileError(f"{where}.{key}", "expected text with no NUL character")
    return table


def find(where: str, model: type[M], field: str, value: object) -> M:
    found = model._default_manager.filter(**{f"{field}__iexact": str(value)[:1000]}).first()
    if found is None:
        raise SiteFileError(where, f"no {model._meta.verbose_name} has the {field} {value!r}")
    return found


def save(where: str, row: models.Model, values: Table, store: Callable[[], None] | None = None) -> None:
    for name, value in values.items():
        setattr(row, name, value.strip() if isinstance(value, str) else value)
    try:
        row.full_clean()
        (store or row.save)()
    except ValidationError as error:
        name, messages = (
            next(iter(error.message_dict.items())) if hasattr(error, "error_dict") else ("__all__", error.messages)
        )
        if choices := next((field.choices for field in row._meta.fields if field.name == name), None):
            allowed = [str(value) for value, _label in choices]
            if str(getattr(row, name)) not in allowed:
                messages = [f"expected one of {', '.join(allowed)}"]
        raise SiteFileError(where if name == "__all__" else f"{where}.{name}", " ".join(messages)) from None
