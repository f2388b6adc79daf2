"""sacct, which remembers jobs after the controller has forgotten them, and runs seconds behind it."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from functools import partial
from operator import attrgetter

from clusters.schedulers.slurm import fields, gpus, output
from clusters.schedulers.slurm.commands import Table, call, readable
from clusters.schedulers.slurm.naming import Naming
from clusters.schedulers.slurm.queue import MAX_IDS, REVOKED
from clusters.schedulers.values import FINAL_STATES, JobReport, JobState
from clusters.shell import Shell

COLUMNS = (
    "JobID",
    "JobIDRaw",
    "JobName",
    "User",
    "Account",
    "Partition",
    "State",
    "Submit",
    "Start",
    "End",
    "Timelimit",
    "NNodes",
    "NCPUS",
    "ReqTRES",
    "AllocTRES",
    "NodeList",
    "SubmitLine",
    "WorkDir",
    "ExitCode",
)
# From 24.05. They are empty for a job that ran under an older release.
OUTPUT_COLUMNS = ("StdOut", "StdErr")
REQUEUED = "REQUEUED"


def by_id(shell: Shell, job_ids: Collection[str], *options: str) -> list[JobReport]:
    ids = sorted(job_ids)
    batches = (ids[start : start + MAX_IDS] for start in range(0, len(ids), MAX_IDS))
    return [row for batch in batches for row in _sacct(shell, "--allusers", *options, f"--jobs={','.join(batch)}")]


def earlier_runs(shell: Shell, job_ids: Collection[str]) -> list[JobReport]:
    """A run that was requeued on request was stopped, as a cancelled job is. Its raw state tells the two apart."""
    rows = [row for row in by_id(shell, job_ids, "--duplicates") if row.submitted_at]
    last = {row.id: row for row in sorted(rows, key=attrgetter("submitted_at"))}
    return [
        replace(row, state=JobState.CANCELLED) if row.raw_state == REQUEUED else row
        for row in rows
        if row.started_at and row.ended_at and (row.raw_state == REQUEUED or row is not last[row.id])
    ]


def by_owner(shell: Shell, owners: Collection[str], since: datetime) -> list[JobReport]:
    return _sacct(shell, f"--user={','.join(owners)}", f"--starttime=uts{int(since.timestamp())}")


def _sacct(shell: Shell, *filters: str) -> list[JobReport]:
    """Only sacct can say which fields it has: a login node's commands may be older than the controller."""
    for columns in ((*COLUMNS, *OUTPUT_COLUMNS), COLUMNS):
        table = Table("sacct", columns)
        layout = ["--noheader", "--parsable", f"--delimiter={table.delimiter}", f"--format={','.join(columns)}"]
        result = call(shell, "sacct", "--allocations", "--federation", *layout, *filters)
        if "Invalid field requested" not in result.message:
            break
    reports = table.read(result, partial(parse_row, naming=Naming(shell)))
    return [report for report in reports if report.raw_state != REVOKED]


def parse_row(row: dict[str, str], naming: Naming | None = None) -> JobReport:
    job_id, kind, member = fields.job_identity(row["JobID"])
    state = fields.job_state(row["State"], "")
    exit_code, signal = fields.ending(state, row["ExitCode"])
    node_list = fields.text(row["NodeList"])
    report = JobReport(
        id=row["JobID"],
        job_id=job_id,
        raw_id=row["JobIDRaw"],
        kind=kind,
        member=member,
        name=readable(row["JobName"]),
        owner=row["User"],
        account=row["Account"],
        partition=row["Partition"],
        state=state,
        raw_state=row["State"],
        reason="",
        submitted_at=fields.moment(row["Submit"]),
        started_at=fields.moment(row["Start"]) if node_list else None,
        ended_at=fields.moment(row["End"]) if state in FINAL_STATES or row["State"] == REQUEUED else None,
        time_limit=fields.seconds(row["Timelimit"]),
        nodes=fields.count(row["NNodes"]),
        cpus=fields.count(row["NCPUS"]),
        gpus=gpus.in_history_row(row),
        memory_mib=fields.memory_in_tres(row["ReqTRES"]),
        node_list=node_list,
        command=row["SubmitLine"],
        directory=row["WorkDir"],
        exit_code=exit_code,
        signal=signal,
    )
    if not row.get("StdOut"):
        return report
    stdout = "" if row["StdOut"] == output.default_pattern(report.directory, kind) else row["StdOut"]
    stdout_path, stderr_path = output.paths(replace(report, name=row["JobName"]), stdout, row["StdErr"], naming)
    return replace(report, stdout_path=stdout_path, stderr_path=stderr_path)
