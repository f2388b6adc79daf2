"""Where a cluster's records come from."""

from collections.abc import Collection
from dataclasses import dataclass

from allocations.ledger.polled import Polled
from allocations.models import Ledger
from clusters.connections import operator_scheduler
from clusters.models import Cluster
from clusters.schedulers.accounting import Accounting, RunRecord
from clusters.shell import CommandFailed
from clusters.snapshot.privacy import privacy_of
from jobs.models import JobSettings

Basis = Ledger.Basis
BLIND = (
    "The operator cannot see everyone's past jobs: the scheduler keeps them private, and %s is not one of its "
    "operators. The import goes on once it is."
)


@dataclass(frozen=True)
class Source:
    basis: Basis
    accounting: Accounting
    log_folder: str = ""
    beside: Polled | None = None
    """For what the scheduler forgets: earlier runs, and the tasks of a deleted array."""

    @classmethod
    def of(cls, cluster: Cluster) -> "Source":
        """A personal install on a large cluster has no business with everyone's jobs."""
        has_whole_record = cluster.dialect.records_every_run
        folder = "" if has_whole_record else JobSettings.of(cluster).accounting_log
        only_of = cluster.operator if cluster.is_shared else ""
        is_kept = cluster.keeps_history or folder
        accounting = operator_scheduler(cluster).accounting(folder, only_of) if is_kept else None
        if accounting is None:
            return cls(Basis.POLLS, Polled(cluster))
        if not only_of and _is_blind(cluster, accounting):
            raise CommandFailed(BLIND % cluster.operator)
        basis = Basis.OWN if only_of else Basis.RECORDS if has_whole_record or folder else Basis.HISTORY
        return cls(basis, accounting, folder, None if has_whole_record or folder else Polled(cluster))

    def runs(self, start: int, end: int, *, with_use: bool = True) -> list[RunRecord]:
        seen = self.beside.runs(start, end) if self.beside else []
        return _each_once([*seen, *self.accounting.runs(start, end, with_use=with_use)])

    def runs_of(self, scheduler_ids: Collection[str], since: int) -> list[RunRecord]:
        seen = self.beside.runs_of(scheduler_ids, since) if self.beside else []
        return _each_once([*seen, *self.accounting.runs_of(scheduler_ids, since)])


def _is_blind(cluster: Cluster, accounting: Accounting) -> bool:
    """The scheduler would list the operator's own jobs without a word, and the cursor would pass all others."""
    privacy = privacy_of(cluster)
    is_ordinary = privacy.usage and cluster.operator.lower() not in privacy.administrators
    return privacy.blinds_operator or (is_ordinary and accounting.hides_jobs())


def _each_once(records: list[RunRecord]) -> list[RunRecord]:
    """The later record of a run counts, unless only the earlier knows of its end."""
    found: dict[tuple[str, int], RunRecord] = {}
    for record in records:
        key = (record.scheduler_id, record.started)
        if record.ended is not None or key not in found or found[key].ended is None:
            found[key] = record
    return list(found.values())
