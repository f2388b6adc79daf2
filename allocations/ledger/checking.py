"""Once a day, the last week's totals are compared with the scheduler's, and the cluster's size is noted."""

from datetime import date, timedelta

from django.db.models import F, Q, QuerySet, Sum

from allocations.ledger import days, windows
from allocations.ledger.sources import Source
from allocations.ledger.storing import Book
from allocations.models import Capacity, Check, Ledger, Usage
from clusters.models import Cluster

DAYS_CHECKED = 7


def check_if_due(book: Book, source: Source) -> None:
    ledger, today = book.ledger, days.day_of(book.ledger.read_until)
    if ledger.checked_on == today or ledger.behind_since:
        return
    _note_tracking(ledger, source)
    _note_sizes(ledger.cluster, source, today)
    for ago in range(1, DAYS_CHECKED + 1):
        _check(book, source, today - timedelta(days=ago))
    ledger.checked_on = today
    ledger.save(update_fields=["checked_on"])


def differences() -> QuerySet[Check]:
    """Of the days that are still being checked."""
    return Check.objects.filter(_is_recent(), cluster__is_retired=False).exclude(by_ledger=F("by_scheduler"))


def worth_showing(cluster: Cluster) -> QuerySet[Check]:
    return Check.objects.filter(_is_recent() | ~Q(by_ledger=F("by_scheduler")), cluster=cluster)[:60]


def _is_recent() -> Q:
    return Q(day__gte=days.site_today() - timedelta(days=DAYS_CHECKED))


def _check(book: Book, source: Source, day: date) -> None:
    """A day that differs is read again, which brings in what reached the scheduler's database late."""
    cluster, before = book.ledger.cluster, _in_reports(book.ledger, day)
    by_scheduler = _by_scheduler(book, source, day, enters=False)
    if by_scheduler != before:
        by_scheduler = _by_scheduler(book, source, day, enters=True)
    after = _in_reports(book.ledger, day)
    totals = {"by_scheduler": by_scheduler, "by_ledger": after}
    Check.objects.update_or_create(
        cluster=cluster,
        day=day,
        defaults=totals | {"found_late": F("found_late") + after - before},
        create_defaults=totals | {"found_late": after - before},
    )


def _by_scheduler(book: Book, source: Source, day: date, *, enters: bool) -> int:
    (start, midnight), total = days.bounds(day, day), 0
    while start < midnight:
        end = min(start + book.ledger.window, midnight)
        records = windows.read(book.ledger, source, start, end, with_use=enters)
        if enters:
            book.enter(records)
        total += sum(
            run.cpus * max(min(book.entering.end_of(run)[0], end) - max(run.started, start), 0) for run in records
        )
        start = end
    return total


def _in_reports(ledger: Ledger, day: date) -> int:
    rows = Usage.objects.by_day(day, day).filter(consumer__cluster=ledger.cluster_id, consumer__is_carried=False)
    return rows.aggregate(total=Sum("core_seconds"))["total"] or 0


def _note_tracking(ledger: Ledger, source: Source) -> None:
    is_tracked = source.accounting.tracks_gpus()
    ledger.gpus_tracked_since = (ledger.gpus_tracked_since or ledger.read_until) if is_tracked else None
    ledger.save(update_fields=["gpus_tracked_since"])


def _note_sizes(cluster: Cluster, source: Source, today: date) -> None:
    """What the scheduler remembers of the days before the portal, and then what the polls see."""
    known = Capacity.objects.filter(cluster=cluster)
    nodes = list(cluster.nodes.all())
    cpus, gpus = sum(node.cpus for node in nodes), sum(sum(node.gpus.values()) for node in nodes)
    if not known.exists():
        past = {days.day_of(size.since): size for size in source.accounting.sizes()}
        Capacity.objects.bulk_create(
            Capacity(cluster=cluster, since=day, cpus=size.cpus, gpus=size.gpus) for day, size in past.items()
        )
    if cpus and known.values_list("cpus", "gpus").last() != (cpus, gpus):
        known.update_or_create(cluster=cluster, since=today, defaults={"cpus": cpus, "gpus": gpus})
