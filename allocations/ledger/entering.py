"""Makes a ledger's row of a scheduler's record, with what else the portal knows of that run."""

from collections.abc import Sequence
from functools import cached_property

from allocations.ledger.attribution import Attribution, Person, Place
from allocations.ledger.rows import Entry, Key
from allocations.models import Ledger
from clusters.schedulers.accounting import RunRecord
from clusters.schedulers.values import JobState

RUNNING, UNKNOWN = JobState.RUNNING.value, JobState.UNKNOWN.value
# A poll that began so long after a run's start has it in its queue, whatever the two clocks say.
SEEN_WITHIN_SECONDS = 600
# No job holds more. A record that says so would overflow the rollups, and so stop every later import.
MOST_MEMORY_MIB = 2**34


class Entering:
    def __init__(self, ledger: Ledger, attribution: Attribution, now: int) -> None:
        self.ledger, self.cluster, self.attribution, self.now = ledger, ledger.cluster, attribution, now
        self._has_gpus: dict[str, bool] = {}
        self._followed: dict[Key, tuple[int, Person]] = {}

    def look_up(self, records: Sequence[RunRecord]) -> None:
        """Before `entry`. The portal's own jobs tell of GPUs that accounting left out, and who used a shared login."""
        is_shared = self.cluster.is_shared
        ids = {record.scheduler_id for record in records if is_shared or self._gpus(record) is None}
        jobs = self.cluster.jobs.filter(scheduler_id__in=ids, cpus__gt=0).order_by()
        rows = jobs.values_list("scheduler_id", "started_at", "gpus", "login__user", "login__user__supervisor")
        self._followed = {
            (scheduler_id, int(started_at.timestamp())): (gpus or 0, Person(*person))
            for scheduler_id, started_at, gpus, *person in rows
            if started_at
        }

    def entry(self, record: RunRecord, old: Entry | None) -> Entry:
        followed = self._followed.get((record.scheduler_id, record.started))
        gpus, model = self._gpus(record), record.gpu_model
        if gpus is None:
            gpus, model = self._seen_gpus(record, old, followed[0] if followed else 0)
        place = Place(record.owner, record.uid, record.account, record.partition, model)
        person = followed[1] if followed and self.cluster.is_shared else None
        until, state = self.end_of(record)
        return Entry(
            scheduler_id=record.scheduler_id,
            started=record.started,
            cluster_id=self.cluster.pk,
            until=until,
            consumer_id=self.attribution.consumer_of(place, until, person, old.consumer_id if old else None),
            state=state,
            exit_code=record.exit_code,
            raw_id=record.raw_id,
            name=record.name,
            submitted=record.submitted,
            eligible=record.eligible,
            time_limit=record.time_limit,
            suspended=record.suspended,
            nodes=record.nodes,
            node_list=record.node_list,
            cpus=record.cpus,
            memory_mib=record.memory_mib if record.memory_mib <= MOST_MEMORY_MIB else 0,
            billing=record.billing,
            gpus=gpus,
            # Steps are purged before their jobs, and Prometheus has an average where accounting has a peak.
            cpu_seconds=old.cpu_seconds if old and record.cpu_seconds is None else record.cpu_seconds,
            peak_memory_mib=record.peak_memory_mib or (old.peak_memory_mib if old else None),
            gpu_percent=old.gpu_percent if old and old.gpu_percent is not None else record.gpu_percent,
        )

    def end_of(self, record: RunRecord) -> tuple[int, str]:
        """Accounting that missed a job's end calls it running for ever. Such a run is charged up to its time limit."""
        if record.ended is not None:
            return record.ended, record.state
        until = max(self.now, record.started)
        if record.started > self._polled_at - SEEN_WITHIN_SECONDS or record.scheduler_id in self._queue:
            return until, RUNNING
        return min(until, record.started + (record.time_limit or 0) + record.suspended), UNKNOWN

    def _gpus(self, record: RunRecord) -> int | None:
        """A record that names none means none, if accounting tracked them then or its nodes have none."""
        if record.gpus is not None:
            return record.gpus
        since = self.ledger.gpus_tracked_since
        if since is not None and record.started >= since:
            return 0
        if record.node_list not in self._has_gpus:
            self._has_gpus[record.node_list] = self._may_have_gpus(record.node_list)
        return None if self._has_gpus[record.node_list] else 0

    def _may_have_gpus(self, node_list: str) -> bool:
        """A node that has gone since may have had some, unless the cluster has none at all."""
        nodes = self._nodes_with_gpus
        if nodes and not any(nodes.values()):
            return False
        return any(nodes.get(name, True) for name in self.cluster.dialect.nodes_in(node_list))

    def _seen_gpus(self, record: RunRecord, old: Entry | None, of_its_job: int) -> tuple[int | None, str]:
        started, gpus, model = self._queue.get(record.scheduler_id, (None, 0, ""))
        if started == record.started:
            return gpus, model
        if old and old.gpus is not None:
            return old.gpus, self.attribution.places[old.consumer_id].gpu_model
        return of_its_job or None, ""

    @cached_property
    def _nodes_with_gpus(self) -> dict[str, bool]:
        return {name: bool(gpus) for name, gpus in self.cluster.nodes.values_list("name", "gpus")}

    @cached_property
    def _polled_at(self) -> float:
        polled_at = self.cluster.last_poll.succeeded_at
        return polled_at.timestamp() if polled_at else 0

    @cached_property
    def _queue(self) -> dict[str, tuple[int, int, str]]:
        """By id, the start, the GPUs and their model."""
        begun = self.cluster.queue.exclude(started_at=None).order_by()
        rows = begun.values_list("scheduler_id", "started_at", "gpus", "gpu_type")
        return {key: (int(at.timestamp()), gpus, model) for key, at, gpus, model in rows if at}
