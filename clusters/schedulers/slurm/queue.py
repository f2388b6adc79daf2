"""squeue, and the commands that change a job or a node."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import TypeVar

from clusters.schedulers.slurm import fields, gpus, output
from clusters.schedulers.slurm.commands import Table, call, readable
from clusters.schedulers.slurm.naming import Naming
from clusters.schedulers.slurm.releases import is_at_least, version_of_commands
from clusters.schedulers.values import FINAL_STATES, WAITING_STATES, JobKind, JobReport, JobState
from clusters.shell import CommandFailed, Shell

COLUMNS = (
    "JobArrayID",
    "JobID",
    "Name",
    "UserName",
    "Account",
    "Partition",
    "State",
    "Reason",
    "SubmitTime",
    "StartTime",
    "EndTime",
    "TimeLimit",
    "NumNodes",
    "NumCPUs",
    "tres-alloc",
    "NodeList",
    "Command",
    "WorkDir",
    "StdOut",
    "StdErr",
    "exit_code",
    "RestartCnt",
    "Nice",
    "QOS",
    "Dependency",
    "OverSubscribe",
    *gpus.COLUMNS,
)
# One argument may be 128 kB long.
MAX_IDS = 5000
REVOKED = "REVOKED"
# scontrol fails for an array of which any task has finished, and says for each of the others that it worked.
NO_FAULT = re.compile(r"^\d+_\S+: (?:Job has already finished|No error)$\n?", re.MULTILINE)
# From then on, OverSubscribe is NO for ordinary jobs too. An older squeue does not know the field Exclusive.
EXCLUSIVE_SINCE = (26, 5)

T = TypeVar("T")


def list_jobs(shell: Shell, job_ids: Collection[str] | None) -> list[JobReport]:
    """In a federation, a job that runs on a sibling leaves a revoked copy here, which says nothing of the job."""
    reports = _squeue(shell, job_ids)
    revoked = {report.job_id for report in reports if report.raw_state == REVOKED}
    if not revoked:
        return reports
    found = {
        report.id: report for report in [*_squeue(shell, revoked, "--sibling"), *reports] if report.raw_state != REVOKED
    }
    return list(found.values())


def _squeue(shell: Shell, job_ids: Collection[str] | None, *options: str) -> list[JobReport]:
    only = [f"--jobs={','.join(job_ids)}"] if job_ids and len(job_ids) <= MAX_IDS else []
    reports = _rows(shell, COLUMNS, partial(parse_row, naming=Naming(shell)), *options, *only)
    if any(report.has_whole_nodes for report in reports) and is_at_least(version_of_commands(shell), EXCLUSIVE_SINCE):
        columns = ("JobID", "Exclusive")
        exclusive = dict(_rows(shell, columns, itemgetter(*columns), *options, *only))
        reports = [replace(own, has_whole_nodes=exclusive.get(own.raw_id) in ("NODE", "TOPO")) for own in reports]
    return [report for report in reports if job_ids is None or report.job_id in job_ids]


def _rows(shell: Shell, columns: tuple[str, ...], parse: Callable[[dict[str, str]], T], *options: str) -> list[T]:
    table = Table("squeue", columns)
    result = call(shell, "squeue", "--all", "--states=all", "--noheader", table.format_option, *options)
    # Among several ids an unknown one is passed over; alone it is an error.
    return [] if "Invalid job id specified" in result.message else table.read(result, parse)


def control(shell: Shell, *argv: str) -> None:
    result = call(shell, *argv)
    faults, harmless = NO_FAULT.subn("", result.message)
    if result.status and (faults or not harmless):
        raise CommandFailed(faults.strip())


def requeue(shell: Shell, job_id: str) -> None:
    """Slurm would also run again a job or task that has finished, over its own output."""
    running = [report for report in list_jobs(shell, {job_id}) if report.raw_state in ("RUNNING", "SUSPENDED")]
    ids = sorted({report.id if report.kind is JobKind.TASK else job_id for report in running})
    for start in range(0, len(ids), MAX_IDS):
        control(shell, "scontrol", "requeue", ",".join(ids[start : start + MAX_IDS]))


def parse_row(row: dict[str, str], naming: Naming | None = None) -> JobReport:
    job_id, kind, member = fields.job_identity(row["JobArrayID"])
    state = fields.job_state(row["State"], row["Reason"])
    exit_code, signal = fields.ending(state, row["exit_code"])
    node_list = fields.text(row["NodeList"])
    # Until they happen, the start and end times are estimates.
    started = bool(node_list) and state not in WAITING_STATES
    # Where the script names no file, an older squeue prints this one, even for an array, whose default differs.
    default = f"{row['WorkDir']}/slurm-{row['JobID']}.out"
    defaults = (default, output.default_pattern(row["WorkDir"], kind))
    patterns = ["" if row[column] in defaults else fields.text(row[column]) for column in ("StdOut", "StdErr")]
    gpu_count, gpu_type = gpus.in_queue_row(row)
    report = JobReport(
        id=row["JobArrayID"],
        job_id=job_id,
        raw_id=row["JobID"],
        kind=kind,
        member=member,
        name=readable(row["Name"]),
        owner=row["UserName"],
        account=fields.text(row["Account"]),
        partition=row["Partition"],
        state=state,
        raw_state=row["State"],
        reason=fields.text(row["Reason"]),
        submitted_at=fields.moment(row["SubmitTime"]),
        started_at=fields.moment(row["StartTime"]) if started else None,
        ended_at=fields.moment(row["EndTime"]) if state in FINAL_STATES else None,
        time_limit=fields.seconds(row["TimeLimit"]),
        nodes=fields.count(row["NumNodes"]),
        cpus=fields.count(row["NumCPUs"]),
        gpus=gpu_count,
        node_list=node_list,
        command=fields.text(row["Command"]),
        directory=row["WorkDir"],
        exit_code=exit_code,
        signal=signal,
        restarts=fields.whole(row["RestartCnt"]),
        starts_at=fields.moment(row["StartTime"]) if state is JobState.PENDING else None,
        memory_mib=fields.memory_in_tres(row["tres-alloc"]),
        stdout_path=default,
        stderr_path=default,
        qos=fields.text(row["QOS"]),
        dependency=fields.text(row["Dependency"]),
        nice=fields.whole(row["Nice"]),
        gpu_type=gpu_type,
        has_whole_nodes=started and row["OverSubscribe"] == "NO",
    )
    if kind is JobKind.JOB and patterns == ["", ""]:
        return report
    stdout_path, stderr_path = output.paths(replace(report, name=row["Name"]), patterns[0], patterns[1], naming)
    return replace(report, stdout_path=stdout_path, stderr_path=stderr_path)
