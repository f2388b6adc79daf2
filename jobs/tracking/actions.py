"""Carries out what an owner asked of a queued job: cancel, hold, release or requeue."""

from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from clusters.connections import operator_scheduler, scheduler_of
from clusters.schedulers.values import JobState
from clusters.shell import ClusterError
from clusters.snapshot.privacy import read_queue
from jobs.models import Job
from jobs.tracking.tracker import track

# Each qdel signals the job afresh, which would interrupt a program that is saving its work.
TIME_TO_STOP = timedelta(minutes=10)


def carry_out_pending_action(job: Job) -> None:
    """Does nothing if none is pending. The job must just have been matched by owner and token: ids are reused."""
    if job.cancel_requested_at and not job.is_final:
        _cancel(job)
    elif job.hold_requested is not None:
        _hold_or_release(job, job.hold_requested)
    elif job.requeue_requested:
        _requeue(job)


def _cancel(job: Job) -> None:
    """Repeated until the job has ended, in case it was requeued just then."""
    is_stopping = job.cancel_sent_at is not None and timezone.now() < job.cancel_sent_at + TIME_TO_STOP
    if is_stopping and job.state == JobState.RUNNING:
        return
    try:
        # A shared login is the operator's, which still works once the job's owner is suspended.
        scheduler = operator_scheduler(job.cluster) if job.cluster.is_shared else scheduler_of(job.login)
        scheduler.cancel(job.scheduler_id)
    except ClusterError as error:
        Job.objects.filter(pk=job.pk, cancel_accepted=False).update(control_error=str(error))
    else:
        Job.objects.filter(pk=job.pk).update(cancel_accepted=True, cancel_sent_at=timezone.now(), control_error="")


def _hold_or_release(job: Job, hold: bool) -> None:
    """Tried once, and judged by the queue afterwards: a scheduler may report either outcome wrongly."""
    is_held, error = job.can_release, ""
    if job.can_hold if hold else is_held:
        try:
            scheduler = scheduler_of(job.login)
            (scheduler.hold if hold else scheduler.release)(job.scheduler_id)
        except ClusterError as cause:
            error = str(cause)
        try:
            is_held = _read_back_hold(job)
        except ClusterError as cause:
            is_held, error = not hold, error or _("The portal could not check whether that worked: %s") % cause
    if is_held == hold:
        error = ""
    elif not hold and job.is_held_by_staff:
        error = _("Staff have held this job, and only they can release it.")
    elif hold:
        error = error or _("It was no longer pending, so it is not held.")
    else:
        error = error or _("The scheduler left it as it was. Only an administrator can lift a hold that is not yours.")
    Job.objects.filter(pk=job.pk, hold_requested=hold).update(hold_requested=None, control_error=error)


def _read_back_hold(job: Job) -> bool:
    """By the reports themselves, since an array's rows wait for the history when one of its tasks has just left."""
    asked_at = timezone.now()
    reports = read_queue(job.cluster, operator_scheduler(job.cluster), {job.scheduler_id})
    track(job.cluster, reports, {job.pk: 0}, asked_at)
    job.refresh_from_db()
    return any(report.state is JobState.HELD for report in reports)


def _requeue(job: Job) -> None:
    """The request is struck out first: tried twice, it could stop the new run too."""
    row = Job.objects.filter(pk=job.pk)
    if row.filter(requeue_requested=True).update(requeue_requested=False) and job.state == JobState.RUNNING:
        try:
            is_own_right = job.cluster.dialect.owner_may_requeue
            scheduler = scheduler_of(job.login) if is_own_right else operator_scheduler(job.cluster)
            scheduler.requeue(job.scheduler_id)
        except ClusterError as error:
            row.update(control_error=str(error))
