"""What a job's state, substate and exit status mean together. No one of them tells how it ended."""

import re

from clusters.schedulers.pbs import units
from clusters.schedulers.pbs.commands import Record
from clusters.schedulers.pbs.server import FORGETS_SUBJOBS_SINCE, Server
from clusters.schedulers.values import JobState

LIVE = {
    **dict.fromkeys("QTW", JobState.PENDING),
    **dict.fromkeys("SU", JobState.SUSPENDED),
    "M": JobState.UNKNOWN,  # Moved to another server.
}
STARTING = ("40", "41", "71")
DELETED = "91"
KILLED_FOR = {
    -29: JobState.TIMEOUT,
    -28: JobState.TIMEOUT,
    -27: JobState.OUT_OF_MEMORY,
    -26: JobState.OUT_OF_MEMORY,
    **dict.fromkeys((-4, -14, -20, -30), JobState.NODE_FAILURE),
}


def outcome(job: Record) -> tuple[JobState, int | None, int | None]:
    """The state, exit code and signal. Until a job has finished, its exit status is that of an earlier try."""
    letter, substate = job["job_state"], job.get("substate")
    if letter == "H":
        return JobState.PENDING if _waits_for_another(job) else JobState.HELD, None, None
    if letter not in ("F", "X"):
        return LIVE.get(letter, JobState.STARTING if substate in STARTING else JobState.RUNNING), None, None
    if substate == DELETED:
        return JobState.CANCELLED, None, None
    if not re.fullmatch(r"-?[0-9]{1,9}", job.get("Exit_status", "")):
        # Substate 92 is "finished" even for a job that never ran.
        never_ran = JobState.CANCELLED if "depend" in job else JobState.REJECTED
        return JobState.UNKNOWN if "stime" in job else never_ran, None, None
    status = int(job["Exit_status"])
    if status < 0:
        return KILLED_FOR.get(status, JobState.FAILED), None, None
    if status > 255 and _ran_out_of_time(job):
        return JobState.TIMEOUT, None, None
    if status > 255:
        return JobState.FAILED, None, status % 256
    return JobState.FAILED if status else JobState.COMPLETED, status, None


def of_forgotten_subjob(subjob: Record, server: Server) -> JobState:
    """A newer server calls every such subjob finished. With history on it forgets only those that are deleted."""
    comment = subjob.get("comment", "")
    if comment == "Subjob failed":
        return JobState.FAILED
    if comment == "Subjob finished" and not server.is_at_least(FORGETS_SUBJOBS_SINCE):
        return JobState.COMPLETED
    return JobState.CANCELLED if server.keeps_history or comment == "Subjob terminated" else JobState.UNKNOWN


def reason(job: Record, state: JobState) -> str:
    """The scheduler's comment, or else the attribute that explains the state."""
    comment = job.get("comment", "")
    if state is JobState.HELD:
        # The comment names only whoever held it last, and the type of hold says who may release it.
        holds = job.get("Hold_Types", "")
        return comment if comment.lower().startswith("job held") and "o" not in holds else f"Hold_Types = {holds}"
    if state is JobState.PENDING:
        key = {"H": "depend", "W": "Execution_Time"}.get(job["job_state"], "")
        return f"{key} = {job[key]}" if key in job else "" if comment.startswith("Job ") else comment
    if job["job_state"] not in ("F", "X"):
        return ""
    if state is JobState.CANCELLED and "depend" in job and job.get("substate") != DELETED:
        return f"depend = {job['depend']}"
    if job.get("Stageout_status") == "0":
        return "Stageout_status = 0"
    return f"Exit_status = {job['Exit_status']}" if job.get("Exit_status", "").startswith("-") else ""


def _waits_for_another(job: Record) -> bool:
    return job.get("substate") == "22" and job.get("Hold_Types") == "s"


def _ran_out_of_time(job: Record) -> bool:
    """Before release 22 a job that is killed at its time limit has only the signal to show for it."""
    used, limit = (
        units.or_none(units.read_time, job.get(f"{kind}.walltime")) for kind in ("resources_used", "Resource_List")
    )
    return bool(used and limit and used >= limit)
