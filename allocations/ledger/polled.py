"""Runs as the portal's own polls saw them, which is all that there is where the scheduler keeps no record."""

from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import Min, Q, QuerySet
from django.utils import timezone

from allocations.models.ledger import moment
from clusters.models import Cluster
from clusters.schedulers.accounting import REQUEUED, Clock, RunRecord, Size, state_of_run
from clusters.schedulers.values import FINAL_STATES, JobKind, JobState
from jobs.models import Job

GOING_ON = (JobState.RUNNING, JobState.SUSPENDED)


@dataclass(frozen=True)
class Polled:
    cluster: Cluster

    def clock(self) -> Clock:
        """A running job is known to have run only until the last good poll. One that is missing may have ended."""
        seen_at = self.cluster.last_poll.succeeded_at or timezone.now()
        missing = self.cluster.jobs.queued().aggregate(since=Min("missing_since"))["since"]
        return Clock(int(seen_at.timestamp()), is_behind=missing is not None)

    def runs(self, start: int, end: int, *, with_use: bool = True) -> list[RunRecord]:
        begun = self._jobs.filter(started_at__lt=moment(end))
        return [*_records(begun.filter(state__in=GOING_ON)), *_records(begun.filter(ended_at__gte=moment(start)))]

    def runs_of(self, scheduler_ids: Collection[str], since: int) -> list[RunRecord]:
        return _records(self._jobs.filter(scheduler_id__in=scheduler_ids, started_at__gte=moment(since)))

    def hides_jobs(self) -> bool:
        return False

    def tracks_gpus(self) -> bool:
        return True

    def sizes(self) -> list[Size]:
        return []

    @property
    def _jobs(self) -> QuerySet[Job]:
        """A whole array has no cores of its own."""
        return self.cluster.jobs.filter(Q(state__in=FINAL_STATES) | Q(state__in=GOING_ON), cpus__gt=0).order_by()


def _records(jobs: QuerySet[Job]) -> list[RunRecord]:
    return [_record(job, int(job.started_at.timestamp())) for job in jobs if job.started_at]


def _record(job: Job, started: int) -> RunRecord:
    submitted = min(int((job.submitted_at or job.created_at).timestamp()), started)
    seconds = job.seconds_used or 0
    # Without the scheduler's word, `ended_at` may be only when the portal missed it, days later after an outage.
    if job.time_limit and not job.raw_state:
        seconds = min(seconds, job.time_limit)
    return RunRecord(
        scheduler_id=job.scheduler_id,
        started=started,
        ended=started + seconds if job.is_final else None,
        state=REQUEUED if job.kind == JobKind.RUN else state_of_run(job.state),
        exit_code=job.exit_code,
        owner=job.owner,
        account=job.account,
        partition=job.partition,
        name=job.name,
        submitted=submitted,
        eligible=max(submitted, min(int(job.freed_at.timestamp()), started) if job.freed_at else 0),
        time_limit=job.time_limit,
        nodes=job.nodes or 1,
        node_list=job.node_list,
        cpus=job.cpus or 0,
        memory_mib=job.memory_mib,
        gpus=job.gpus or 0,
        cpu_seconds=job.cpu_seconds,
        peak_memory_mib=job.peak_memory_mib or None,
    )
