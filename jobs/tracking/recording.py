"""Writes the scheduler's reports into a job and its child rows, touching only what changed."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any

from django.db import transaction

from clusters.models import Cluster
from clusters.schedulers import indices
from clusters.schedulers.scripts import Flavour
from clusters.schedulers.values import FINAL_STATES, QUEUED_STATES, JobKind, JobReport, JobState
from clusters.snapshot.whole_nodes import by_snapshot
from jobs.models import Job, Submission
from jobs.tracking.boots import boot_values
from jobs.tracking.matching import BATCH, Family, digest_of
from jobs.tracking.ranges import UNSEEN, waiting_again, with_range_named, with_ranges_trimmed
from jobs.tracking.runs import keep_run

REPORTED = (
    "state",
    "name",
    "account",
    "partition",
    "raw_state",
    "reason",
    "submitted_at",
    "started_at",
    "ended_at",
    "time_limit",
    "nodes",
    "cpus",
    "gpus",
    "node_list",
    "directory",
    "exit_code",
    "signal",
    "request",
    "starts_at",
    "dependency",
    "output_is_live",
    "suspended_at",
    "suspended_seconds",
)
# History does not have these as the queue had them, so what is known already is kept.
KEPT = ("stdout_path", "stderr_path", "restarts", "qos", "memory_mib")
# What a poll saw of a task is all that is left of it once the scheduler has forgotten it.
OF_ITS_RUN = ("started_at", "nodes", "cpus", "gpus", "node_list", "suspended_seconds")

# Two rows of jobs from a shell that agree in these are one job.
IDENTITY = ("scheduler_id", "owner", "command", "created_at")

FOR_A_NEW_RUN = {
    **dict.fromkeys(["cancel_accepted", "is_measured"], False),
    **{"cancel_requested_at": None, "cancel_sent_at": None, "noticed": Job.Noticed.NOTHING},
}

NOT_YET = re.compile("epend|BeginTime")

Values = dict[str, Any]


def record_all(pairs: Iterable[tuple[Job, Family]], asked_at: datetime) -> None:
    """Plain jobs from a shell may come by the thousand, and are written together."""
    new = []
    for job, family in pairs:
        if job._state.adding and _is_plain(family):
            own = {"created_at": family[0].submitted_at or job.created_at, "digest": digest_of(family)}
            new.append(_with(job, _values(job, by_snapshot(job.cluster, family[0])) | own | {"known_at": asked_at}))
        else:
            record(job, family, asked_at)
    if new:
        with transaction.atomic():
            Job.objects.bulk_create(_still_new(new))


def _still_new(jobs: list[Job]) -> list[Job]:
    """Polls overlap when a lease runs out, as it does while the database is down. The lock makes the second wait."""
    cluster_id = jobs[0].cluster_id
    Cluster.objects.select_for_update(no_key=True).values("pk").get(pk=cluster_id)
    alike = Job.objects.filter(scheduler_id__in=[job.scheduler_id for job in jobs], cluster=cluster_id)
    stored = set(alike.order_by().values_list(*IDENTITY))
    return [job for job in jobs if attrgetter(*IDENTITY)(job) not in stored]


def record(job: Job, family: Family, asked_at: datetime) -> None:
    digest = digest_of(family)
    family = with_ranges_trimmed(job, with_range_named(job, family))
    family = [by_snapshot(job.cluster, report) for report in family]
    if _is_unchanged(job, family, digest):
        return
    with transaction.atomic():
        if not _lock(job, family):
            return
        if job.known_at and job.known_at > asked_at:
            return  # A later poll has been here.
        if not job.scheduler_id:
            Submission.objects.filter(job=job).update(due_at=None, problem="", message="")
        values: Values = {"digest": digest}
        if _is_plain(family):
            values |= _of_single_job(job, family[0], asked_at)
        else:
            values |= _of_whole(job, family, asked_at)
        values |= _on_change_of_state(job, values, asked_at)
        values["scheduler_id"] = family[0].job_id
        if changes := _changes(job, values):
            _save(job, changes | {"known_at": asked_at})


def _is_unchanged(job: Job, family: Family, digest: int) -> bool:
    """A quick look, without a lock. Members have to be loaded to tell."""
    if job._state.adding or not _is_plain(family):
        return False
    return not _changes(job, _values(job, family[0]) | {"digest": digest})


def _lock(job: Job, family: Family) -> bool:
    """Reads its row afresh, or makes it. False if another poll has just made it."""
    if not job._state.adding:
        job.refresh_from_db(from_queryset=Job.objects.select_for_update())
        return True
    job.created_at = family[0].submitted_at or job.created_at
    if not _still_new([job]):
        return False
    job.save()
    return True


def _of_single_job(job: Job, report: JobReport, asked_at: datetime) -> Values:
    values = _values(job, report)
    if values["restarts"] > job.restarts:
        keep_run(job, report, asked_at)
        values["session"] = Job.Session.WAITING
    return values


def _of_whole(job: Job, family: Family, asked_at: datetime) -> Values:
    """Of an array or a heterogeneous job, once its members are recorded."""
    members = _record_members(job, family, asked_at)
    values = _summary(members)
    unfinished = {member.member for member in members if not member.is_final}
    if unfinished - {report.member for report in family}:
        values["digest"] = 0  # A member's ending is still to be found, so the next poll must not pass over the job.
    return values


def _on_change_of_state(job: Job, values: Values, asked_at: datetime) -> Values:
    more: Values = {}
    is_queued_again = job.is_final and job.scheduler_id and values["state"] in QUEUED_STATES
    if is_queued_again:
        more |= FOR_A_NEW_RUN
    was_kept_back = job.state == JobState.HELD or NOT_YET.search(job.reason)
    if was_kept_back and values["reason"] != job.reason:
        more["freed_at"] = asked_at
    return more


def _is_plain(family: Family) -> bool:
    return all(report.kind is JobKind.JOB for report in family)


def _values(row: Job, report: JobReport) -> Values:
    values = {name: getattr(report, name) for name in REPORTED}
    values |= {name: getattr(report, name) or getattr(row, name) for name in KEPT}
    # Unless the site tracks GPUs, accounting knows less of them than the queue did while the job ran.
    is_same_run = report.started_at and report.started_at == row.started_at
    values["gpus"] = max(report.gpus, row.gpus or 0) if is_same_run else report.gpus or row.gpus or 0
    if report.is_forgotten and row.started_at:
        values |= {name: getattr(row, name) for name in OF_ITS_RUN}
        # It had ended by itself, since PBS remembers the tasks that it stops.
        state = JobState.UNKNOWN if report.state is JobState.CANCELLED else report.state
        values |= {"state": state, "raw_state": "", "ended_at": row.ended_at or report.ended_at}
    return values | boot_values(row, report) | {"scheduler_id": report.id}


def _changes(row: Job, values: Values) -> Values:
    return {name: value for name, value in values.items() if getattr(row, name) != value}


def _with(row: Job, values: Values) -> Job:
    for name, value in values.items():
        setattr(row, name, value)
    return row


def _save(row: Job, changes: Values) -> None:
    _with(row, changes).save(update_fields=None if row._state.adding else changes)


def _child(job: Job, kind: JobKind, member: str) -> Job:
    return Job(parent=job, cluster_id=job.cluster_id, login_id=job.login_id, owner=job.owner, kind=kind, member=member)


def _record_members(job: Job, family: Family, asked_at: datetime) -> list[Job]:
    """A member that the queue has forgotten keeps its row, but a waiting range is replaced as it shrinks."""
    members = {child.member: child for child in job.members()}
    reported, count_before = {report.member for report in family}, _count(members or _asked_for(job))
    # The queue and the history may spell the one cancelled range differently.
    has_ended_range = any(report.kind is JobKind.RANGE and report.state in FINAL_STATES for report in family)
    for member, child in list(members.items()):
        is_replaced = not child.is_final or (has_ended_range and member != UNSEEN)
        if child.kind == JobKind.RANGE and is_replaced and member not in reported:
            members.pop(member).delete()
    for member in waiting_again(members, family):
        keep_run(task := members.pop(member), None, asked_at)
        task.delete()
    new = []
    for report in family:
        if not (known := members.get(report.member)):
            child = members[report.member] = _child(job, report.kind, report.member)
            new.append(_with(child, _values(child, report)))
        elif not _is_settled(known, report) and (changes := _changes(known, _values(known, report))):
            if report.restarts > known.restarts:
                keep_run(known, report, asked_at)
            _save(known, changes | (FOR_A_NEW_RUN if known.is_final and report.restarts > known.restarts else {}))
    Job.objects.bulk_create(new, BATCH)
    if not job.cluster.keeps_history and _count(members) < count_before and UNSEEN not in members:
        members[UNSEEN] = _child(job, JobKind.RANGE, UNSEEN)
        _save(members[UNSEEN], {"state": job.state_if_lost, "name": job.name, "scheduler_id": job.scheduler_id})
    return list(members.values())


def _asked_for(job: Job) -> list[str]:
    """The indices in the script, which count until a poll has seen the array."""
    if job.cluster.keeps_history or not job.from_portal:
        return []
    return [job.cluster.dialect.read(job.submission.script, Flavour()).components[0].array or ""]


def _is_settled(member: Job, report: JobReport) -> bool:
    """A result stands as it was first seen: when an array is deleted, PBS rewrites those of its finished members."""
    is_known = member.is_final and member.state != JobState.UNKNOWN
    return is_known and report.state in FINAL_STATES and report.restarts <= member.restarts


def _count(members: Iterable[str]) -> int:
    """How many tasks there are in such as "3" and "[4-10:2,12%2]"."""
    return sum(len(run) for member in members for run in indices.runs(member))


def _summary(members: Sequence[Job]) -> Values:
    """The whole is unfinished while any member is, and has completed only if every member has."""
    order = QUEUED_STATES + FINAL_STATES
    leader = min(members, key=lambda member: (order.index(member.state), -(member.exit_code or 0)))
    values = {name: getattr(leader, name) for name in REPORTED}
    return values | {
        "submitted_at": min(filter(None, (member.submitted_at for member in members)), default=None),
        "started_at": min(filter(None, (member.started_at for member in members)), default=None),
        "ended_at": max(filter(None, (member.ended_at for member in members)), default=None)
        if leader.is_final
        else None,
        "nodes": None,
        "cpus": None,
        "gpus": None,
        "node_list": "",
    }
