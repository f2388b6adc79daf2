"""Carries out what an owner asked of a queued job: cancel, hold, release or requeue."""

from django.utils import timezone
from django.utils.translation import gettext as _

from clusters.connections import operator_scheduler, scheduler_of
from clusters.schedulers.values import JobState
from clusters.shell import ClusterError
from jobs.models import Job
from jobs.tracking import track


def carry_out_pending_action(job: Job) -> None:
    """Does nothing if none is pending. The job must just have been matched by owner and token: ids are reused."""
    if job.cancel_requested_at and not job.is_final:
        _cancel(job)
    elif job.hold_requested is not None:
        _hold_or_release(job, job.hold_requested)
    elif job.requeue_requested:
        _requeue(job)


def _cancel(job: Job) -> None:
    try:
        scheduler_of(job.login).cancel(job.scheduler_id)
    except ClusterError as error:
        Job.objects.filter(pk=job.pk, cancel_accepted=False).update(control_error=str(error))
    else:
        Job.objects.filter(pk=job.pk, cancel_accepted=False).update(cancel_accepted=True, control_error="")


def _hold_or_release(job: Job, hold: bool) -> None:
    """Tried once, and read back: both schedulers may report success and change nothing."""

    def is_to_do() -> bool:
        return job.can_hold if hold else job.can_release

    error = ""
    try:
        if is_to_do():
            scheduler = scheduler_of(job.login)
            (scheduler.hold if hold else scheduler.release)(job.scheduler_id)
            asked_at = timezone.now()
            track(job.cluster, operator_scheduler(job.cluster).queue({job.scheduler_id}), {job.pk: 0}, asked_at)
            job.refresh_from_db()
        if hold and not job.can_release:
            error = _("It was no longer waiting, so it is not held.")
        elif is_to_do():
            error = _("The scheduler left it as it was. Only an administrator can lift a hold that is not yours.")
    except ClusterError as cause:
        error = str(cause)
    Job.objects.filter(pk=job.pk, hold_requested=hold).update(hold_requested=None, control_error=error)


def _requeue(job: Job) -> None:
    """The wish is struck out first: tried twice, it could stop the new run too."""
    row = Job.objects.filter(pk=job.pk)
    if row.filter(requeue_requested=True).update(requeue_requested=False) and job.state == JobState.RUNNING:
        try:
            # PBS lets only an operator do this, even for the owner.
            is_own_right = job.cluster.dialect.name != "pbs"
            (scheduler_of(job.login) if is_own_right else operator_scheduler(job.cluster)).requeue(job.scheduler_id)
        except ClusterError as error:
            row.update(control_error=str(error))
