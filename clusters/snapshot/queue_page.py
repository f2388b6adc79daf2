"""One page of the queue. Its entries are read once for each snapshot, for everyone who would find the same."""

from collections.abc import Mapping
from operator import attrgetter

from django.core.paginator import Page, Paginator

from clusters.models import QueueEntry
from clusters.snapshot.cache import once
from clusters.snapshot.visibility import FILTERS, QueueReader, is_grouped
from core.formats import duration, seconds_until

PAGE_SIZE = 50
# All that a row of _queue_rows.html shows of an entry, other than its time left.
SHOWN = attrgetter(
    *(
        "scheduler_id",
        "job_id",
        "members",
        "name",
        "state",
        "owner",
        "partition",
        "nice",
        "time_limit",
        "why",
        "reason",
    ),
    *("started_at", "node_list", "nodes", "cpus", "gpus", "gpu_type", "request"),
)


def page_of(reader: QueueReader, query: Mapping[str, str]) -> "Page[QueueEntry]":
    asked = tuple(query.get(name, "") for name in (*FILTERS, "sort", "page"))
    audience = reader.hides, reader.audience, reader.me if reader.finds_own(query) else None
    return once(reader.cluster, ("queue", asked, audience), lambda: _read(reader, query))


def _read(reader: QueueReader, query: Mapping[str, str]) -> "Page[QueueEntry]":
    pages = Paginator(reader.find(query, grouped=True), PAGE_SIZE)
    if not is_filtered(query):
        pages.count = reader.counts.get("listed", 0)  # The poll has counted them.
    page = pages.get_page(query.get("page"))
    page.object_list = list(page.object_list)
    return page


def is_filtered(query: Mapping[str, str]) -> bool:
    return any(query.get(name) for name in FILTERS)


def appearance(reader: QueueReader, entries: list[QueueEntry], query: Mapping[str, str]) -> str:
    """Two lists of rows that agree in this look the same, so it serves as their tag and as their key in the cache."""
    polled_at = reader.cluster.last_poll.succeeded_at
    rows = [
        (SHOWN(entry), entry.is_own, entry.ends_by and duration(seconds_until(polled_at, entry.ends_by)))
        for entry in entries
    ]
    sizes = once(reader.cluster, "sizes", lambda: list(reader.cluster.sizes.order_by("pk").values_list()))
    return repr((reader.cluster.slug, reader.user.is_staff, is_grouped(query), sizes, rows))
