"""A page of the queue is drawn once, as a stranger sees it. Only a person's own rows are then drawn for them."""

import re
from collections.abc import Iterable, Mapping

from django.core.paginator import Paginator
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from clusters.memo import drawn_once
from clusters.models import QueueEntry
from clusters.queue_reading import FILTERS, QueueReader, is_grouped

PAGE_SIZE = 50


class QueuePage:
    def __init__(self, reader: QueueReader, query: Mapping[str, str]) -> None:
        pages = Paginator(reader.find(query, grouped=True), PAGE_SIZE)
        self.is_filtered, self.is_grouped = any(map(query.get, FILTERS)), is_grouped(query)
        if not self.is_filtered:
            pages.count = reader.counts.get("listed", 0)
        self.page = pages.get_page(query.get("page"))
        self.entries = list(self.page)
        self._rows = _rows(reader.as_stranger(), self.entries, self.is_grouped)

    @classmethod
    def of(cls, reader: QueueReader, query: Mapping[str, str]) -> "QueuePage":
        asked = tuple(query.get(name, "") for name in (*FILTERS, "sort", "page"))
        audience = reader.hides, reader.user.is_staff, reader.me if reader.finds_own(query) else None
        return drawn_once(reader.cluster, ("queue", asked, audience, reader.audience), lambda: cls(reader, query))

    def rows_for(self, reader: QueueReader) -> SafeString:
        own = iter(_rows(reader, [entry for entry in self.entries if entry.owner == reader.me], self.is_grouped))
        rows = zip(self.entries, self._rows, strict=True)
        return SafeString("".join(next(own) if entry.owner == reader.me else row for entry, row in rows))


def draw_rows(reader: QueueReader, entries: Iterable[QueueEntry], *, grouped: bool = False) -> SafeString:
    """`entries` are what `reader` has found."""
    context = {
        "entries": map(reader.masked, entries),
        "reader": reader,
        "cluster": reader.cluster,
        "is_grouped": grouped,
    }
    return render_to_string("clusters/_queue_rows.html", context)


def _rows(reader: QueueReader, entries: list[QueueEntry], grouped: bool) -> list[str]:
    return re.findall(r"(?s)<tr.*?</tr>", draw_rows(reader, entries, grouped=grouped)) if entries else []
