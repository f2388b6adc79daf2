"""Turns qstat's records into reports. Only the id, owner, state and queue are sure to be there, and to make sense."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache

from clusters.schedulers.pbs import output, placement, states, units
from clusters.schedulers.pbs.commands import Record
from clusters.schedulers.pbs.server import Server
from clusters.schedulers.values import FINAL_STATES, WAITING_STATES, Consumption, Holding, JobKind, JobReport, JobState
from clusters.shell import CommandFailed

JOB_ID = re.compile(r"\d{1,18}(?:\[(\d*)\])?(?:\.\S+)?")
OPTIONS = re.compile(r"(?:-[fhIVXz]+ |-[fhIVXz]*[^- fhIVXz] ?\S+(?: |$))*")
WORKDIR = re.compile(r"(?:^|,)PBS_O_WORKDIR=((?:\\.|[^,])*)")
# For these, a subjob goes by its array's record.
INHERITED = ("Job_Owner", "Variable_List", "Submit_arguments")
# A node reports the time that a job has run a few seconds late.
SUSPENSION_STEP = 10


def array_of(job_id: str) -> str:
    return re.sub(r"\[\d+\]", "[]", job_id)


def member_id(job_id: str, index: str) -> str:
    return job_id.replace("[]", f"[{index}]")


def is_whole(record: Record) -> bool:
    return "Job_Owner" in record and "job_state" in record and "queue" in record


def has_begun(array: Record) -> bool:
    return "stime" in array or array.get("array_indices_remaining") != array.get("array_indices_submitted")


def of_job(job_id: str, record: Record) -> JobReport:
    """A plain job, one subjob, or an array that is still all in one state."""
    identity = JOB_ID.fullmatch(job_id)
    if not (identity and is_whole(record)):
        raise CommandFailed(f"qstat printed a job that the portal cannot read: {job_id[:80]!r}")
    get, index = record.get, identity[1]
    kind, member, own_id = JobKind.TASK if index else JobKind.JOB, index or "", job_id
    if index == "":
        indices = get("array_indices_submitted", "")
        kind, member, own_id = JobKind.RANGE, f"[{indices}]", member_id(job_id, indices)
    state, exit_code, signal = states.outcome(record)
    started_at = None if state in WAITING_STATES else moment(get("stime"))
    name, streams = get("Job_Name", ""), (get("Output_Path", ""), get("Error_Path", ""))
    join, keep = get("Join_Path", "n"), get("Keep_Files", "n")
    stdout_path, stderr_path = output.paths(job_id, name, *streams, join, keep)
    directory = WORKDIR.search(get("Variable_List", ""))
    holding = _holding(record)
    cpus, gpus, node_list = _size(record, holding, has_started=bool(started_at))
    return JobReport(
        id=own_id,
        job_id=array_of(job_id) if index else job_id,
        raw_id=job_id,
        kind=kind,
        member=member,
        name=name,
        owner=record["Job_Owner"].rpartition("@")[0] or record["Job_Owner"],
        account=get("Account_Name", ""),
        partition=record["queue"],
        state=state,
        raw_state=record["job_state"],
        reason=states.reason(record, state),
        submitted_at=moment(get("ctime")),
        started_at=started_at,
        ended_at=moment(get("obittime") or get("mtime")) if state in FINAL_STATES else None,
        time_limit=_seconds(get("Resource_List.walltime")),
        nodes=_count(get("Resource_List.nodect")),
        cpus=cpus,
        gpus=gpus,
        holding=holding,
        suspended_at=moment(get("mtime")) if state is JobState.SUSPENDED else None,
        suspended_seconds=_suspended_seconds(record, started_at),
        requeued_at=None if state in FINAL_STATES else moment(get("obittime")),
        dependency=get("depend", ""),
        starts_at=moment(get("estimated.start_time")) if state is JobState.PENDING else None,
        memory_mib=_memory(get("Resource_List.mem")),
        nice=_count(get("Resource_List.nice")),
        request=get("Resource_List.select", ""),
        node_list=node_list,
        command=_script_in(get("Submit_arguments", "")),
        directory=re.sub(r"\\(.)", r"\1", directory[1]) if directory else "",
        stdout_path=stdout_path,
        stderr_path=stderr_path,
        output_is_live=output.is_live(join, keep),
        exit_code=exit_code,
        signal=signal,
        # A job that cannot start is tried many times, and those are no runs.
        restarts=max(_count(get("run_count")) - (state not in WAITING_STATES), 0) if get("Exit_status") != "-3" else 0,
    )


def _holding(record: Record) -> Holding:
    return Holding(
        cpus=_count(record.get("Resource_List.ncpus")),
        gpus=_count(record.get("Resource_List.ngpus")),
        project=record.get("project", ""),
        group=re.split("[@,]", record["group_list"])[0] if "group_list" in record else "",
        place=record.get("Resource_List.place", ""),
        vnodes=record.get("exec_vnode", ""),
    )


def _size(record: Record, holding: Holding, *, has_started: bool) -> tuple[int, int, str]:
    """Cores, GPUs and vnodes. Resource_List also has each default and maximum of the queue, which no chunk gets."""
    if has_started and holding.vnodes:
        return placement.in_all(holding.vnodes)
    asks_for_gpus = "ngpus=" in record.get("Resource_List.select", "ngpus=").lower()
    return holding.cpus, holding.gpus if asks_for_gpus else 0, ""


def _suspended_seconds(record: Record, started_at: datetime | None) -> int:
    """PBS keeps no count of them, but leaves them out of the walltime that a job has used."""
    if not started_at or record["job_state"] == "E":
        return 0
    has_ended = record["job_state"] in ("F", "X")
    as_of = moment(record.get("obittime" if has_ended else "mtime"))
    used = _seconds(record.get("resources_used.walltime"))
    return suspension(int((as_of - started_at).total_seconds()), used) if as_of else 0


def suspension(elapsed: int, walltime: int | None) -> int:
    gap = 0 if walltime is None else max(elapsed - walltime, 0)
    return gap - gap % SUSPENSION_STEP


def of_arrays(jobs: Iterable[tuple[str, Record]], server: Server) -> Iterator[JobReport]:
    """From qstat -t, which gives each array and then its subjobs. The array's own exit status means nothing."""
    array = Record()
    forgotten: list[JobReport] = []
    for job_id, record in jobs:
        if "[]" in job_id:
            yield from forgotten
            array, forgotten = record, []
            yield from _waiting_range(job_id, record)
        elif record.get("job_state") not in ("Q", "W", "H") or "run_count" in record:
            report = of_job(job_id, record | {key: array[key] for key in INHERITED if key in array})
            if report.state in FINAL_STATES and "exec_vnode" not in record:
                forgotten.append(_forgotten(report, record, server))
                continue
            # Subjobs start in order. Those before one that started had ended when the deletion erased them.
            was_deleted = array.get("substate") == states.DELETED or record.get("substate") == states.DELETED
            yield from map(_as_ended, forgotten) if was_deleted else forgotten
            forgotten = []
            yield report
    yield from forgotten


def _waiting_range(job_id: str, array: Record) -> Iterator[JobReport]:
    if (remaining := array.get("array_indices_remaining", "-")) != "-" and array.get("job_state") != "F":
        state = "H" if array.get("Hold_Types", "n") != "n" else "Q"
        rest = of_job(job_id, array | {"job_state": state, "array_indices_submitted": remaining})
        throttle = array.get("max_run_subjobs")
        is_throttled = f" Running:{throttle} " in array.get("array_state_count", "")
        yield replace(rest, reason=f"max_run_subjobs = {throttle}") if is_throttled and not rest.reason else rest


def _forgotten(report: JobReport, record: Record, server: Server) -> JobReport:
    """The server has forgotten this subjob, and prints the array's attributes in its place."""
    state = states.of_forgotten_subjob(record, server)
    return replace(report, state=state, started_at=None, exit_code=None, signal=None, reason="", is_forgotten=True)


def _as_ended(report: JobReport) -> JobReport:
    return replace(report, state=JobState.UNKNOWN) if report.state is JobState.CANCELLED else report


def _script_in(arguments: str) -> str:
    """qsub's arguments are printed without quotes, so the script is whatever follows the options."""
    options = OPTIONS.match(arguments)
    rest = arguments[options.end() :] if options else arguments
    return "" if rest.startswith("-") else rest


@lru_cache(maxsize=4096)
def moment(text: str | None) -> datetime | None:
    try:
        _day, month, day, clock, year = (text or "").split()
        number = "JanFebMarAprMayJunJulAugSepOctNovDec".index(month) // 3 + 1
        return datetime.fromisoformat(f"{year}-{number:02}-{day:0>2}T{clock}").replace(tzinfo=UTC)
    except ValueError:
        return None


@lru_cache(maxsize=256)
def _seconds(text: str | None) -> int | None:
    return units.or_none(units.read_time, text)


@lru_cache(maxsize=256)
def _count(text: str | None) -> int:
    return units.or_none(units.read_count, text) or 0


@lru_cache(maxsize=256)
def _memory(text: str | None) -> int:
    return units.or_none(units.read_memory, text) or 0


def consumption_of(record: Record) -> Consumption:
    return Consumption(_seconds(record.get("resources_used.cput")) or 0, _memory(record.get("resources_used.mem")))
