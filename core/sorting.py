"""Tables keep their order in the address, as `sort=key` or `sort=-key`."""

from collections.abc import Mapping
from typing import TypeVar

from django.db.models import F, Model, QuerySet
from django.http import HttpRequest

Row = TypeVar("Row", bound=Model)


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
