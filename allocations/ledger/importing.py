"""The routine that keeps a cluster's ledger up to date. Its cursors move only once what they pass is stored."""

import time
from collections.abc import Sequence
from datetime import date

from django.conf import settings
from django.db import transaction

from allocations.ledger import checking, days, rows, tenures, windows
from allocations.ledger.entering import RUNNING, UNKNOWN
from allocations.ledger.rows import Entry, Key
from allocations.ledger.sources import Source
from allocations.ledger.storing import Book
from allocations.models import Ledger
from clusters.models import Cluster
from clusters.routines import routine
from clusters.schedulers.accounting import Clock, RunRecord

POLLS_BETWEEN = 4
# Records reach the database a little late, and steps after their job.
OVERLAP_SECONDS = 300
# The past is read for so long at a time, and then the newest records again.
TURN_SECONDS = 20


@routine(Ledger.ROUTINE)
def import_runs(cluster: Cluster) -> float:
    if not cluster.last_poll.succeeded_at:  # It says which scheduler this is, and which nodes have GPUs.
        return cluster.poll_seconds
    source = Source.of(cluster)
    clock = source.accounting.clock()
    ledger = _ledger_of(cluster, source, clock)
    changed = tenures.to_apply(ledger)
    book = Book(ledger, clock.now)
    book.recount(settings.TIME_ZONE)
    tenures.apply(book, changed)
    _read_new(book, source, clock)
    if not _read_past(book, source, until=time.monotonic() + TURN_SECONDS):
        return 0
    checking.check_if_due(book, source)
    return POLLS_BETWEEN * cluster.poll_seconds


def _ledger_of(cluster: Cluster, source: Source, clock: Clock) -> Ledger:
    afresh = {"basis": source.basis, "log_folder": source.log_folder, "read_from": clock.now, "has_whole_past": False}
    ledger = Ledger.objects.filter(cluster=cluster).first()
    if ledger and (ledger.basis, ledger.log_folder) == (source.basis, source.log_folder):
        ledger.cluster = cluster
        return ledger
    tracked_since = clock.now if source.accounting.tracks_gpus() else None
    afresh |= {"window": 3600, "gpus_tracked_since": tracked_since}
    at_first = afresh | {"read_until": clock.now, "time_zone": settings.TIME_ZONE}
    return Ledger.objects.update_or_create(cluster=cluster, defaults=afresh, create_defaults=at_first)[0]


def _read_new(book: Book, source: Source, clock: Clock) -> None:
    ledger = book.ledger
    if clock.is_behind:
        ledger.behind_since = ledger.behind_since or ledger.read_until
    elif ledger.behind_since:
        ledger.read_until, ledger.behind_since = ledger.behind_since, None
    ledger.save(update_fields=["read_until", "behind_since"])

    start = min(ledger.read_until, clock.now) - OVERLAP_SECONDS
    while True:
        end = min(start + ledger.window, clock.now + 1)
        book.enter(records := windows.read(ledger, source, start, end))
        _note_activity(ledger.cluster, records, clock.now)
        ledger.read_until = max(ledger.read_until, end - 1) if end <= clock.now else clock.now
        ledger.save(update_fields=["read_until"])
        if end > clock.now:
            break
        start = end
    _settle_missing(book, source, {(record.scheduler_id, record.started) for record in records})


def _settle_missing(book: Book, source: Source, seen: set[Key]) -> None:
    """A run that was going on, and is in no new record, ended long ago, started anew, or has been purged."""
    going_on = book.runs.filter(state=RUNNING)
    missing = [entry for entry in rows.entries_of(going_on) if entry.key not in seen]
    if not missing:
        return
    records = source.runs_of({entry.scheduler_id for entry in missing}, min(entry.started for entry in missing))
    book.enter(records)
    known = seen | {(record.scheduler_id, record.started) for record in records}
    # Slurm moves a run's start to when its nodes have booted. A requeue has a new time of submission too.
    moved = {(record.scheduler_id, record.submitted) for record in records if record.raw_id}

    def settled(entry: Entry) -> Entry | None:
        if entry.key in known:
            return entry
        return None if (entry.scheduler_id, entry.submitted) in moved else entry._replace(state=UNKNOWN)

    book.rewrite(going_on, settled)


def _read_past(book: Book, source: Source, until: float) -> bool:
    """Newest first, so that the reports are soon of use. Says whether it is all there."""
    ledger, (horizon, _end) = book.ledger, days.bounds(days.first_kept_day(), days.site_today())
    _follow_horizon(ledger, horizon)
    while not ledger.has_whole_past and time.monotonic() < until:
        start = max(ledger.read_from - ledger.window, horizon)
        if start < ledger.read_from:
            book.enter(windows.read(ledger, source, start, ledger.read_from))
        if start == horizon and ledger.gpus_tracked_since is not None:
            # Only now is it known how early accounting began to track them.
            later = book.runs.filter(gpus=None, started__gte=ledger.gpus_tracked_since)
            book.rewrite(later, lambda entry: entry._replace(gpus=0))
        ledger.read_from, ledger.has_whole_past = start, start == horizon
        # The last windows were empty, and so grew far longer than suits the present.
        ledger.window = 3600 if ledger.has_whole_past else ledger.window
        ledger.save(update_fields=["read_from", "has_whole_past", "window"])
    return ledger.has_whole_past


def _follow_horizon(ledger: Ledger, horizon: int) -> None:
    """What is older gets deleted. If the site comes to keep more, there is more to read."""
    if ledger.has_whole_past and ledger.read_from != horizon:
        ledger.read_from, ledger.has_whole_past = max(ledger.read_from, horizon), ledger.read_from < horizon
        ledger.save(update_fields=["read_from", "has_whole_past"])


@transaction.atomic
def _note_activity(cluster: Cluster, records: Sequence[RunRecord], now: int) -> None:
    latest: dict[str, date] = {}
    for record in sorted(records, key=lambda record: record.ended or now):
        latest[record.owner] = days.day_of(record.ended or now)
    cluster.logins.note_activity(latest)


def stop_importing(cluster: Cluster) -> None:
    """Nothing will tell how a retired cluster's last runs ended. If it is brought back, the cursor finds out."""
    if ledger := Ledger.objects.filter(cluster=cluster).first():
        book = Book(ledger, ledger.read_until)
        book.rewrite(book.runs.filter(state=RUNNING), lambda entry: entry._replace(state=UNKNOWN))
