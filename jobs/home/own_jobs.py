"""A person's jobs at a glance."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, Prefetch, Q, prefetch_related_objects
from django.utils import timezone

from accounts.models import User
from clusters.schedulers.values import QUEUED_STATES, WAITING_STATES
from jobs.models import FAILED_STATES, Job, Submission
from jobs.models.job import UNSENT_STATES, JobQuerySet

SHOWN_JOBS = 6
SHOWN_FAILURES = 3
LATELY = timedelta(days=7)
# Only the time of submission is in the index, so this keeps the search from reading a whole history.
LONGEST_LIFE = timedelta(days=60)
PENDING = [*WAITING_STATES, *UNSENT_STATES]
RUNNING = [state for state in QUEUED_STATES if state not in WAITING_STATES]


@dataclass(frozen=True)
class OwnJobs:
    running: int
    pending: int
    failed: int
    latest: list[Job]
    """Those that have not ended come first. Those among `failures` are left out."""
    failures: list[Job]

    @property
    def is_empty(self) -> bool:
        return not (self.latest or self.failures)


def own_jobs(user: User) -> OwnJobs:
    jobs = Job.objects.visible_to(user)
    failed = _failed_lately(jobs)
    failures = list(failed[:SHOWN_FAILURES])
    unfinished = list(jobs.unfinished().order_by("-state", "-created_at")[:SHOWN_JOBS])
    others = [job for job in jobs[: SHOWN_JOBS + SHOWN_FAILURES] if job not in unfinished + failures]
    latest = (unfinished + others)[:SHOWN_JOBS]
    prefetch_related_objects(latest + failures, "cluster")
    prefetch_related_objects(failures, Prefetch("submission", Submission.objects.only("problem")))
    counts = _count_unfinished(jobs)
    return OwnJobs(counts["running"], counts["pending"], failed.count() if failures else 0, latest, failures)


def _failed_lately(jobs: JobQuerySet) -> JobQuerySet:
    since = timezone.now() - LATELY
    ended_lately = Q(ended_at__gte=since) | Q(created_at__gte=since)
    return jobs.filter(ended_lately, state__in=FAILED_STATES, created_at__gte=since - LONGEST_LIFE)


def _count_unfinished(jobs: JobQuerySet) -> Counter[str]:
    counts = Counter[str]()
    for state, count in jobs.unfinished().order_by().values_list("state").annotate(count=Count("*")):
        counts["pending" if state in PENDING else "running"] += count
    return counts
