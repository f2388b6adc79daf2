"""Tables keep their order in the address, as `sort=key` or `sort=-key`."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from django.db.models import F, Model, QuerySet
from django.http import HttpRequest

Row = TypeVar("Row", bound=Model)
Item = TypeVar("Item")
SortKey = Callable[[Item], Any]


def sort_by(request: HttpRequest, rows: QuerySet[Row], columns: Mapping[str, str], default: str = "") -> QuerySet[Row]:
    """`columns` maps each key to a field. Any other key gives the default order, so no hidden field can be probed."""
    wanted = request.GET.get("sort", "")
    if wanted.removeprefix("-") not in columns:
        wanted = default
    if not wanted:
        return rows
    field = F(columns[wanted.removeprefix("-")])
    # The primary key settles ties, or a row could show on two pages.
    if wanted.startswith("-"):
        return rows.order_by(field.desc(nulls_last=True), "-pk")
    return rows.order_by(field.asc(nulls_last=True), "pk")


def sort_list(request: HttpRequest, rows: list[Item], columns: Mapping[str, SortKey[Item]]) -> list[Item]:
    """For rows that are in memory. Ties keep their order, and a row whose value is None comes last either way."""
    wanted = request.GET.get("sort", "")
    value_of = columns.get(wanted.removeprefix("-"))
    if value_of is None:
        return rows
    known = [row for row in rows if value_of(row) is not None]
    unknown = [row for row in rows if value_of(row) is None]
    return sorted(known, key=value_of, reverse=wanted.startswith("-")) + unknown
