"""Which of a folder's entries are shown, and in what order."""

from collections.abc import Mapping

from core.sorting import SortKey
from files.reading import Row

SORTS: dict[str, SortKey[Row]] = {
    "name": lambda row: row.name.casefold(),
    "size": lambda row: row.entry.size if row.entry.is_file else None,
    "modified": lambda row: row.entry.changed_at,
}


def matching(rows: list[Row], query: Mapping[str, str]) -> list[Row]:
    words = query.get("q", "").strip().casefold()
    return [row for row in rows if words in row.name.casefold()]
