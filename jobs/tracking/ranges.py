"""The tasks of an array that wait. The scheduler folds them into one row, a range, which they leave and may rejoin."""

from collections.abc import Iterable
from dataclasses import replace

from clusters.schedulers import indices
from clusters.schedulers.values import FINAL_STATES, WAITING_STATES, JobKind, JobReport, JobState
from jobs.models import Job
from jobs.tracking.matching import Family

# Stands for the tasks that started, ended and left the queue between two polls, where there is no history.
UNSEEN = "[unseen]"
# Stands for a range that was cancelled before any poll had seen its indices.
UNNAMED = "[rest]"


def waiting_again(tasks: Iterable[str], family: Family) -> set[str]:
    """Those of these tasks that have no row of their own because they were requeued, and are back in a range."""
    ranges = [report for report in family if report.kind is JobKind.RANGE and report.state in WAITING_STATES]
    runs = [run for report in ranges for run in indices.runs(report.member)]
    unreported = set(tasks) - {report.member for report in family}
    return {task for task in unreported if task.isdecimal() and any(int(task) in run for run in runs)}


def is_bare(report: JobReport) -> bool:
    """After scancel -u or -n, Slurm prints a cancelled range under the array's bare id, just like a plain job."""
    return report.kind is JobKind.JOB and report.state is JobState.CANCELLED


def with_range_named(job: Job, family: Family) -> Family:
    """Gives such a row the indices that were last seen waiting."""
    bare = next(filter(is_bare, family), None)
    if bare is None:
        return family
    others, members = [report for report in family if report is not bare], job.members()
    if not (others or members):
        return family
    ranges = [member for member in members if member.kind == JobKind.RANGE and member.member != UNSEEN]
    name = next((member.member for member in ranges if member.is_final), None)
    if name is None:
        waiting = {index for member in ranges for run in indices.runs(member.member) for index in run}
        waiting -= {int(report.member) for report in others if report.kind is JobKind.TASK}
        name = f"[{indices.folded(sorted(waiting))}]" if waiting else UNNAMED
    own_id = job.cluster.dialect.member_id(bare.job_id, name)
    return [*others, replace(bare, kind=JobKind.RANGE, member=name, id=own_id)]


def with_ranges_trimmed(job: Job, family: Family) -> Family:
    """Accounting updates a range late, so one that was cancelled may still list a task that has its own ending."""
    ended = {int(report.member) for report in family if report.kind is JobKind.TASK and report.state in FINAL_STATES}
    trimmed = []
    for report in family:
        is_cancelled_range = report.kind is JobKind.RANGE and report.state is JobState.CANCELLED
        runs = indices.runs(report.member) if is_cancelled_range else []
        if not any(index in run for run in runs for index in ended):
            trimmed.append(report)
        elif rest := {index for run in runs for index in run} - ended:
            name = f"[{indices.folded(sorted(rest))}]"
            trimmed.append(replace(report, member=name, id=job.cluster.dialect.member_id(report.job_id, name)))
    return trimmed
