"""Goes through a site file's tables, and saves them as rows."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from django.core.exceptions import ValidationError
from django.db import models

from portal.site_file.mistakes import SiteFileError

M = TypeVar("M", bound=models.Model)
Table = Mapping[str, Any]


def tables(key: str, parent: Table, prefix: str = "") -> Iterator[tuple[str, Table]]:
    """Each with its place. One that was copied and not renamed would otherwise overwrite the first, unnoticed."""
    seen: dict[str, str] = {}
    for number, table in enumerate(parent.get(key, []), 1):
        where = f"{prefix}{key}[{number}]"
        identity = "slug" if "slug" in table else "email"
        name = table.get(identity, "").strip()
        if name and (first := seen.setdefault(name.lower(), where)) != where:
            raise SiteFileError(f"{where}.{identity}", f"expected one of its own, but {first} has {name!r} too")
        yield where, table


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
