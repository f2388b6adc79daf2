"""The earlier runs of jobs and tasks that were requeued. A poll sees that a run has stopped; the history says how."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from clusters.connections import operator_scheduler
from clusters.models import Cluster
from clusters.schedulers.values import JobKind, JobReport, JobState
from jobs.models import Job
from jobs.tracking.boots import is_booting
from jobs.tracking.exit_record import CLOCK_SKEW

OF_A_RUN = (
    *("scheduler_id", "name", "account", "partition", "submitted_at", "started_at", "time_limit"),
    *("nodes", "cpus", "gpus", "memory_mib", "node_list", "suspended_seconds"),
)
ENDING = ("state", "raw_state", "ended_at", "exit_code", "signal")
# So long the history is asked about a run that it does not have yet.
PATIENCE = timedelta(minutes=10)
BATCH = 200


def keep_run(row: Job, successor: JobReport | None, asked_at: datetime) -> None:
    """Copies a job or task that has been requeued, before its row is used again."""
    if not row.started_at:
        return
    values = {name: getattr(row, name) for name in (*OF_A_RUN, *ENDING)}
    values["ended_booting"] = row.ended_booting or is_booting(row)
    if not row.is_final:
        # Slurm's new submit time is that of the requeue. Otherwise the run was over by the next start, or by now.
        moments = (successor.requeued_at, successor.submitted_at, successor.started_at) if successor else ()
        ended_at = min((at for at in moments if at and at > row.started_at), default=asked_at)
        values |= {"state": JobState.UNKNOWN, "raw_state": "", "ended_at": ended_at}
    _run_of(row.parent or row, member=str(row.restarts), **values).save()


def read_outcomes(cluster: Cluster, ended: list[Job]) -> None:
    """Completes the runs that polls have kept, and for the jobs that have `ended` adds those that no poll saw."""
    unread = cluster.jobs.filter(kind=JobKind.RUN, is_measured=False).select_related("parent").order_by()
    kept = list(unread[:BATCH])
    jobs = {*ended, *(run.parent for run in kept if run.parent)}
    ids = {job.scheduler_id for job in jobs}
    reports = operator_scheduler(cluster).earlier_runs(ids) if ids and cluster.keeps_history else []
    with transaction.atomic():
        for job in jobs:
            for report in reports:
                if _is_run_of(report, job):
                    _record_run(job, report)
        overdue = unread.filter(pk__in=[run.pk for run in kept], created_at__lt=timezone.now() - PATIENCE)
        Job.objects.filter(pk__in=overdue.values("pk")).update(is_measured=True)


def _is_run_of(report: JobReport, job: Job) -> bool:
    """The history also has the older jobs that had this id."""
    is_since = report.started_at is not None and report.started_at >= job.created_at - CLOCK_SKEW
    return report.job_id == job.scheduler_id and report.owner == job.owner and is_since


def _record_run(job: Job, report: JobReport) -> None:
    ending = {name: getattr(report, name) for name in ENDING} | {"is_measured": True}
    # A node that boots moves the start, so a poll may have seen an earlier one.
    during = {"scheduler_id": report.id, "started_at__range": (report.submitted_at, report.ended_at)}
    same = job.children.filter(kind=JobKind.RUN, **during)
    if same.exists():
        same.filter(is_measured=False).update(**ending)
    elif job.is_final and not (job.children.filter(**during) | Job.objects.filter(pk=job.pk, **during)).exists():
        values = {name: getattr(report, name) for name in OF_A_RUN if name != "scheduler_id"}
        values["gpus"] = report.gpus or job.gpus or report.gpus
        _run_of(job, scheduler_id=report.id, **values, **ending).save()


def _run_of(job: Job, **values: object) -> Job:
    return Job(
        parent=job, cluster_id=job.cluster_id, login_id=job.login_id, owner=job.owner, kind=JobKind.RUN, **values
    )
