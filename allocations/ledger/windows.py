"""Each query covers as much time as keeps its answer small, which spares slurmdbd and the worker's memory alike."""

from allocations.ledger.sources import Source
from allocations.models import Ledger
from clusters.schedulers.accounting import RunRecord
from clusters.shell import ClusterError

# Whatever its length, a query of the past scans much of slurmdbd's index, so more and smaller ones would cost it more.
RUNS_IN_A_WINDOW = 10_000
SHORTEST, LONGEST = 60, 4 * 365 * 86400


def read(ledger: Ledger, source: Source, start: int, end: int, *, with_use: bool = True) -> list[RunRecord]:
    """Sets the length of the next window by this one's runs. Those that outlast it come with any length."""
    try:
        records = source.runs(start, end, with_use=with_use)
    except ClusterError:
        _set(ledger, min(ledger.window, end - start) // 2)
        raise
    ended = sum(start <= (record.ended or 0) <= end for record in records)
    if ended > RUNS_IN_A_WINDOW or end - start >= ledger.window:
        _set(ledger, round((end - start) * min(RUNS_IN_A_WINDOW / max(ended, 1), 2)))
    return records


def _set(ledger: Ledger, seconds: int) -> None:
    ledger.window = min(max(seconds, SHORTEST), LONGEST)
    ledger.save(update_fields=["window"])
