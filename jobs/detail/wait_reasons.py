"""What stands between a job and its start, beyond the scheduler's one word for it. All from the snapshot."""

import re
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext as _

from clusters.models import Cluster, QueueEntry
from clusters.schedulers.slurm.policy import Obstacle, Outcome
from clusters.schedulers.slurm.policy.accounting import BUDGETS
from clusters.schedulers.values import JobState, Scope
from clusters.snapshot.visibility import SOONEST_END, QueueReader
from core.formats import amounts
from jobs.detail import obstacles
from jobs.detail.verdicts import verdict_on_queued
from jobs.models import Job, JobSettings, Submission
from jobs.tracking.boots import FAILED_TO_BOOT

SHOWN_JOBS = 3
NO_NODES = r"^(ReqNodeNotAvail|Nodes required|PartitionConfig|PartitionNodeLimit|Resources|BadConstraints|$)"
OVER_OWN_LIMIT = re.compile(r"PerUser|AssocMaxJobs|per-user|User has reached|for user")
OVER_SHARED_LIMIT = re.compile(r"QOSGrp|AssocGrp|PerAccount|overall limit")
LACKS_ROOM = re.compile(r"Resources|Nodes required|.*(Insufficient amount|Not enough|No available)")


@dataclass(frozen=True)
class Wait:
    words: str = ""
    jobs_title: str = ""
    jobs: tuple[QueueEntry, ...] = ()


def explain(job: Job) -> Wait:
    if job.state != JobState.PENDING:
        return Wait()
    reader = QueueReader(job.cluster, job.login.user)
    running = reader.entries.filter(state=JobState.RUNNING)
    first_there = (
        _("The next job to end there") if reader.sight.all_jobs else _("The next to end, of the jobs that you may see")
    )

    def first_to_end(entries: QuerySet[QueueEntry]) -> tuple[QueueEntry, ...]:
        return tuple(reader.shown(entries.order_by(SOONEST_END, "number")[:SHOWN_JOBS]))

    verdict = verdict_on_queued(job, _script_of(job)) if job.cluster.dialect.has_accounts else None
    if verdict and verdict.outcome is Outcome.NEVER:
        causes = " ".join(map(obstacles.describe, verdict.obstacles[:1]))
        return Wait(f"{_('It will never start as it is. Cancel it, and change what it asks for.')} {causes}".strip())
    if "epend" in job.reason and (numbers := re.findall(r":(\d{1,18})", job.dependency)):
        parents = reader.entries.filter(number__in=numbers[:50], is_listed=True)
        return Wait("", _("It depends on"), first_to_end(parents))
    if verdict and (limit := next((own for own in verdict.obstacles if own.source != "partition"), None)):
        title, rivals = _counted_against(job, limit, running, first_there)
        return Wait(obstacles.describe(limit), title, first_to_end(rivals))
    own, shared = _limits(job)
    asked = {"gpus": job.gpus or 0, "cpus": job.cpus or 0, "memory_mib": job.memory_mib}
    for limits in (own, shared):
        if over := {name: most for name, most in limits.items() if asked.get(name, 0) > most}:
            return Wait(
                _("It will never start: by itself it is over the limit of %s. Cancel it, and request less.")
                % amounts(over)
            )
    if OVER_OWN_LIMIT.search(job.reason):
        words = _("One person may run at most %s here.") % amounts(own) if own else ""
        return Wait(words, _("Your running jobs"), first_to_end(running.filter(owner=job.owner)))
    in_partition = running.filter(partition__in=job.partition.split(","))
    if OVER_SHARED_LIMIT.search(job.reason):
        words = _("Everyone together may run at most %s here.") % amounts(shared) if shared else ""
        return Wait(words, first_there, first_to_end(in_partition))
    if LACKS_ROOM.match(job.reason):
        return Wait("", first_there, first_to_end(_holding_its_gpus(job, in_partition) if job.gpus else in_partition))
    if job.reason == "Priority" and not reader.sight.all_jobs:
        return Wait(_("This site keeps other people's jobs private, so those that are ahead are not counted."))
    if job.reason == "Priority":
        earlier = job.cluster.queue.filter(
            state=JobState.PENDING, partition=job.partition, submitted_at__lt=job.submitted_at or job.created_at
        )
        return Wait(
            _("Jobs there that have waited longer: %d. Your recent usage (fair share) also affects the order.")
            % earlier.count()
        )
    return Wait()


def _script_of(job: Job) -> str:
    return Submission.objects.filter(job=job.parent_id or job.pk).values_list("script", flat=True).first() or ""


def _holding_its_gpus(job: Job, running: QuerySet[QueueEntry]) -> QuerySet[QueueEntry]:
    """Those that hold, or may hold, GPUs of the model that it asks for."""
    entries = job.cluster.queue.filter(job_id=job.scheduler_id)
    model = entries.exclude(gpu_type="").values_list("gpu_type", flat=True).first()
    with_gpus = running.filter(gpus__gt=0)
    return with_gpus.filter(gpu_type__in=["", model]) if model else with_gpus


def _counted_against(
    job: Job, limit: Obstacle, running: QuerySet[QueueEntry], title: str
) -> tuple[str, QuerySet[QueueEntry]]:
    """The running jobs whose end would make room under that limit, and a title for them."""
    if limit.rule in BUDGETS:
        return "", running.none()
    if limit.source == "qos":
        partitions = job.cluster.partitions.filter(qos=limit.name).values("name")
        running = running.filter(Q(qos=limit.name) | Q(partition__in=partitions))
    if limit.source != "qos" or limit.rule.endswith("PA"):
        running = running.filter(account=job.account)
    if obstacles.is_personal(limit):
        return _("Your running jobs"), running.filter(owner=job.owner)
    return title, running


def awaits_nodes(job: Job) -> bool:
    """Its nodes are booting, or are yet to be made."""
    return _awaiting_nodes(job.cluster).filter(pk=job.pk).exists()


def is_stuck(job: Job) -> bool:
    return stuck_jobs(job.cluster).filter(pk=job.pk).exists()


def stuck_jobs(cluster: Cluster) -> QuerySet[Job]:
    since = timezone.now() - timedelta(minutes=JobSettings.of(cluster).stuck_minutes)
    jobs = _awaiting_nodes(cluster).alias(since=Coalesce("started_at", "freed_at", "submitted_at", "created_at"))
    # Each new try starts the clock again, so a job whose boots keep failing would never be late.
    failed_runs = Job.objects.filter(FAILED_TO_BOOT, parent=OuterRef("pk"))
    retrying = cluster.jobs.filter(Exists(failed_runs), state__in=[JobState.PENDING, JobState.STARTING], parent=None)
    return cluster.jobs.filter(Q(pk__in=jobs.filter(since__lt=since).values("pk")) | Q(pk__in=retrying.values("pk")))


def _awaiting_nodes(cluster: Cluster) -> QuerySet[Job]:
    is_booting = Q(state=JobState.STARTING) & ~Q(raw_state="R")  # That is PBS's first second.
    is_on_demand = Q(state=JobState.PENDING, partition__in=cluster.autoscaling.values("partition"))
    return cluster.jobs.filter(is_booting | (is_on_demand & Q(reason__regex=NO_NODES)), parent=None)


def _limits(job: Job) -> tuple[dict[str, int], dict[str, int]]:
    """For one user and for all: its PBS queue's."""
    if not (partition := job.cluster.partitions.filter(name=job.partition).first()):
        return {}, {}
    return partition.bounds(Scope.USER, job.owner), partition.bounds(Scope.ALL)
