"""Writes runs and their rollups together, so that any record may be read any number of times."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from django.db import transaction
from django.db.models import QuerySet

from allocations.ledger import carried, rows
from allocations.ledger.attribution import Attribution
from allocations.ledger.charging import Charges
from allocations.ledger.entering import RUNNING, UNKNOWN, Entering
from allocations.ledger.rows import Entry
from allocations.models import Ledger, Run, Tally, Usage
from clusters.schedulers.accounting import RunRecord

# On SQLite every other writer waits for a transaction.
BATCH = 2000
Item = TypeVar("Item")


class Book:
    """One cluster's ledger, open for writing."""

    def __init__(self, ledger: Ledger, now: int) -> None:
        self.ledger, self.runs = ledger, Run.objects.filter(cluster=ledger.cluster_id)
        self.attribution = Attribution(ledger)
        with self._locked():
            self.attribution.load()
        self.entering = Entering(ledger, self.attribution, now)

    def enter(self, records: Sequence[RunRecord]) -> None:
        self._note_tracked_gpus(records)
        for batch in _batches(records):
            self.entering.look_up(batch)
            with self._charging() as charges:
                stored = rows.entries_of(self.runs.filter(scheduler_id__in={record.scheduler_id for record in batch}))
                known = {entry.key: entry for entry in stored}
                pairs = ((record, known.get((record.scheduler_id, record.started))) for record in batch)
                self._write(charges, ((old, self.entering.entry(record, old)) for record, old in pairs))

    def rewrite(self, runs: QuerySet[Run], change: Callable[[Entry], Entry | None]) -> None:
        """None deletes the run."""
        for ids in _batches(list(runs.values_list("pk", flat=True))):
            with self._charging() as charges:
                self._write(charges, ((old, change(old)) for old in rows.entries_of(runs.filter(pk__in=ids))))

    def recount(self, zone: str) -> None:
        """When the site's time zone has changed, each run's days are cut again."""
        ledger = self.ledger
        if ledger.time_zone != zone:
            with self._locked():
                Usage.objects.filter(consumer__cluster=ledger.cluster_id, consumer__is_carried=False).delete()
                Tally.objects.filter(cluster=ledger.cluster_id).delete()
                ledger.time_zone, ledger.recounted_up_to = zone, 0
                ledger.save(update_fields=["time_zone", "recounted_up_to"])
        while ledger.recounted_up_to is not None:
            with self._charging() as charges:
                ledger.refresh_from_db(fields=["recounted_up_to"])
                self._recount_some(charges)

    def _recount_some(self, charges: Charges) -> None:
        if self.ledger.recounted_up_to is None:
            return
        ids = list(self.runs.filter(pk__gt=self.ledger.recounted_up_to).order_by("pk").values_list("pk")[:BATCH])
        for entry in rows.entries_of(self.runs.filter(pk__range=(*ids[0], *ids[-1]))) if ids else ():
            charges.change(None, entry)
        self.ledger.recounted_up_to = ids[-1][0] if ids else None
        self.ledger.save(update_fields=["recounted_up_to"])

    def _write(self, charges: Charges, pairs: Iterable[tuple[Entry | None, Entry | None]]) -> None:
        changed = [(old, new) for old, new in pairs if old != new and not _is_stale(old, new)]
        for old, new in changed:
            charges.change(old, new)
            if old and not new:
                self.runs.filter(scheduler_id=old.scheduler_id, started=old.started).delete()
        entries = [new for _old, new in changed if new]
        rows.replace_runs(entries)
        ends = [entry.until for entry in entries if entry.state not in (RUNNING, UNKNOWN)]
        if ends and min(ends) < (self.ledger.first_end or min(ends) + 1):
            self.ledger.first_end = min(ends)
            self.ledger.save(update_fields=["first_end"])

    def _note_tracked_gpus(self, records: Sequence[RunRecord]) -> None:
        if (since := self.ledger.gpus_tracked_since) is not None:
            earliest = min((record.started for record in records if record.gpus), default=since)
            if earliest < since:
                self.ledger.gpus_tracked_since = earliest
                self.ledger.save(update_fields=["gpus_tracked_since"])

    @contextmanager
    def _charging(self) -> Iterator[Charges]:
        with self._locked():
            yield (charges := Charges(self.attribution.partitions))
            charges.save()
            if charges.usage:
                carried.give_way(self.ledger, min(day for day, _consumer in charges.usage))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """A worker that lost its lease may still be at work."""
        with transaction.atomic():
            Ledger.objects.select_for_update().get(pk=self.ledger.pk)
            yield


def _is_stale(old: Entry | None, new: Entry | None) -> bool:
    """A run whose end is known does not run again."""
    return bool(old and new and old.state not in (RUNNING, UNKNOWN) and new.state in (RUNNING, UNKNOWN))


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    rest = iter(items)
    while batch := list(islice(rest, BATCH)):
        yield batch
