"""Rows in bulk. A model instance for each of a million runs would take longer than the scheduler does to list them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.db import connection
from django.db.models import Model, QuerySet

from allocations.models import Run

Key = tuple[str, int]


class Entry(NamedTuple):
    """A Run's columns."""

    scheduler_id: str
    started: int
    cluster_id: int
    until: int
    consumer_id: int
    state: str
    exit_code: int | None
    raw_id: str
    name: str
    submitted: int
    eligible: int
    time_limit: int | None
    suspended: int
    nodes: int
    node_list: str
    cpus: int
    memory_mib: int
    billing: int
    gpus: int | None
    cpu_seconds: int | None
    peak_memory_mib: int | None
    gpu_percent: float | None

    @property
    def key(self) -> Key:
        return self.scheduler_id, self.started


def entries_of(runs: QuerySet[Run]) -> list[Entry]:
    return list(map(Entry._make, runs.values_list(*Entry._fields)))


def replace_runs(entries: Iterable[Entry]) -> None:
    _upsert(Run, Entry._fields[:3], Entry._fields[3:], entries, "excluded.{column}")


def add_to(model: type[Model], key: Sequence[str], sums: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """`bulk_create` can replace a row that exists, but cannot add to it."""
    _upsert(model, key, sums, rows, "{table}.{column} + excluded.{column}")


def _upsert(
    model: type[Model], key: Sequence[str], others: Sequence[str], rows: Iterable[Sequence[object]], new_value: str
) -> None:
    quote = connection.ops.quote_name
    table, unique, rest = quote(model._meta.db_table), [*map(quote, key)], [*map(quote, others)]
    changes = ", ".join(f"{column} = {new_value.format(table=table, column=column)}" for column in rest)
    places = ", ".join(["%s"] * len(unique + rest))
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {table} ({', '.join(unique + rest)}) VALUES ({places}) "
            f"ON CONFLICT ({', '.join(unique)}) DO UPDATE SET {changes}",
            list(rows),  # type: ignore[arg-type]
        )
