"""Outcomes that the scheduler does not remember: from the job's own exit records, or else unknown."""

import logging
from dataclasses import replace
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from clusters.connections import operator_scheduler
from clusters.models import Cluster
from clusters.schedulers.scripts import Flavour
from clusters.schedulers.values import QUEUED_STATES, JobKind, JobReport, JobState
from clusters.shell import ClusterError
from jobs import folders
from jobs.models import Job
from jobs.tracking import exit_record
from jobs.tracking.matching import Family, families, is_about
from jobs.tracking.recording import record

logger = logging.getLogger(__name__)


def has_unrecorded_members(job: Job, family: Family) -> bool:
    """Some member has left the queue since the last poll, so its exit record may be there to read."""
    is_array = any(report.kind in (JobKind.TASK, JobKind.RANGE) for report in family)
    if not is_array or job.is_final or not job.from_portal:
        return False
    unfinished = {report.member for report in family if report.state in QUEUED_STATES}
    return not unfinished or unfinished != set(
        job.children.filter(state__in=QUEUED_STATES).values_list("member", flat=True)
    )


def ask_records(cluster: Cluster, missing: list[Job], incomplete: dict[Job, Family], asked_at: datetime) -> None:
    # By id, since a scheduler that hides a job from its listing will not say that the job is unknown.
    hidden = families(operator_scheduler(cluster).queue({job.scheduler_id for job in missing})) if missing else []
    gone = [job for job in missing if not any(is_about(family, job) for family in hidden)]
    for job, family in [*incomplete.items(), *((job, []) for job in gone if job.from_portal and _is_array(job))]:
        if family and not job.submitted_at:
            job.name, job.directory, job.time_limit = family[0].name, family[0].directory, family[0].time_limit
        told = {report.member for report in family if report.state is not JobState.UNKNOWN}
        try:
            recorded = [report for report in exit_record.reports(job) if report.member not in {"", *told}]
        except ClusterError as error:
            logger.warning("The exit records of job %s could not be read: %s", job.pk, error)
            gone = [other for other in gone if other != job]
            continue
        if whole := list({report.member: report for report in family + completed_from_script(job, recorded)}.values()):
            record(job, whole, asked_at)
    for job in gone:
        if not job.is_final:
            settle_from_exit_record(job)


def _is_array(job: Job) -> bool:
    return bool(job.cluster.dialect.read(job.submission.script, Flavour()).components[0].array)


def completed_from_script(job: Job, family: Family) -> Family:
    if not job.from_portal or job.stdout_path:
        return family

    def completed(report: JobReport) -> JobReport:
        # Until a poll has seen the job, its folder is known only as it was typed.
        placed = replace(report, directory=folders.normalise(report.directory))
        whole = job.cluster.dialect.completed_from_script(placed, job.submission.script)
        return replace(whole, directory=report.directory)

    return list(map(completed, family))


def settle_from_exit_record(job: Job) -> None:
    """Neither the queue nor the history has the job's end. That leaves its own exit record."""
    try:
        recorded = exit_record.reports(job) if job.from_portal and not job.members() else []
    except ClusterError as error:
        logger.warning("The exit record of job %s could not be read: %s", job.pk, error)
        return
    ending = next((report for report in recorded if not report.member), exit_record.blank_report(job))
    [ending] = completed_from_script(job, [ending]) if job.scheduler_id else [ending]
    unseen = {
        name: getattr(job, name) or getattr(ending, name) for name in ("started_at", "stdout_path", "stderr_path")
    }
    if ending.cpus:
        unseen |= {name: getattr(ending, name) for name in exit_record.SIZE}
    record_outcome(job, ending.state, exit_code=ending.exit_code, ended_at=ending.ended_at or timezone.now(), **unseen)


@transaction.atomic
def record_outcome(job: Job, state: JobState, **fields: object) -> None:
    ending = {"state": state, "raw_state": "", "reason": "", "ended_at": timezone.now(), **fields}
    if Job.objects.filter(pk=job.pk, state=job.state, known_at=job.known_at).update(**ending):
        job.children.filter(state__in=QUEUED_STATES).update(state=job.state_if_lost, reason="")
