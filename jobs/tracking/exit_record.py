"""Where a scheduler keeps no history, a job notes its own exit status before the queue forgets it."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from clusters.connections import shell_of
from clusters.schedulers.demand import Demand
from clusters.schedulers.scripts import Flavour, JobShell
from clusters.schedulers.values import JobKind, JobReport, JobState
from clusters.shell import Command, bash
from jobs.models import Job

# A cancellation, a time limit and a preemption all look like this from inside.
KILLED = 143
# The scheduler's clock starts a moment before the script's.
LIMIT_SLACK_SECONDS = 2
CLOCK_SKEW = timedelta(minutes=10)
SIZE = ("nodes", "cpus", "gpus", "node_list")

READ = 'cd ~/.cluster-portal 2>/dev/null && grep -s -m 1 -H "" -- "exit-$1" "exit-$1"-*'
RECORD = re.compile(r"(?:-(\d{1,9}))?:(\d{1,3}) (\d{1,11}) (\d{1,9})", re.ASCII)


def writing(shell: JobShell) -> str:
    """For the composer's block. `exit_status` is set by the at-exit block."""
    name = f"exit-${{{shell.array_id}:-${shell.job_id}}}${{{shell.array_index}:+-${shell.array_index}}}"
    return (
        "mkdir -p ~/.cluster-portal\n"
        f"""at_exit 'printf "%d %(%s)T %d\\n" "$exit_status" -1 "$SECONDS" >~/".cluster-portal/{name}"'"""
    )


@dataclass(frozen=True)
class Ending:
    status: int
    ended_at: datetime
    seconds: int

    def state(self, job: Job) -> JobState:
        if self.status != KILLED:
            return JobState.FAILED if self.status else JobState.COMPLETED
        if job.time_limit and self.seconds >= job.time_limit - LIMIT_SLACK_SECONDS:
            return JobState.TIMEOUT
        return job.state_if_lost

    @property
    def exit_code(self) -> int | None:
        return None if self.status == KILLED else self.status


def read(job: Job) -> dict[str, Ending]:
    """By array index, or under "" for a plain job. An older record is of an earlier job with this id."""
    listing = shell_of(job.login).run(Command(bash(READ, job.scheduler_id), login_shell=False, max_bytes=2**24)).text
    endings = endings_in(listing, job.scheduler_id)
    # A job that no poll saw has only the portal's own time, which the cluster's clock may be behind.
    since = job.submitted_at or job.created_at - CLOCK_SKEW
    return {index: ending for index, ending in endings.items() if ending.ended_at >= since}


def endings_in(listing: str, job_id: str) -> dict[str, Ending]:
    records = (RECORD.fullmatch(line.removeprefix(f"exit-{job_id}")) for line in listing.splitlines())
    return {
        record[1] or "": Ending(int(record[2]), datetime.fromtimestamp(int(record[3]), UTC), int(record[4]))
        for record in filter(None, records)
    }


def reports(job: Job) -> list[JobReport]:
    """What its records say, as the scheduler would have reported it. A closed account's cannot be read."""
    if not job.login.user.is_active:
        return []
    endings = read(job)
    sizes = _sizes(job) if endings else {}
    return [
        replace(
            blank_report(job, index),
            **sizes.get(index, sizes[""]),
            state=ending.state(job),
            started_at=datetime.fromtimestamp(max(ending.ended_at.timestamp() - ending.seconds, 0), UTC),
            ended_at=ending.ended_at,
            exit_code=ending.exit_code,
        )
        for index, ending in endings.items()
    ]


def _sizes(job: Job) -> dict[str, dict[str, Any]]:
    """A record has no size. A task has what a poll saw it have, or else what its fellows have, or its script's."""
    members = job.members()
    sizes = {row.member: {name: getattr(row, name) for name in SIZE} for row in (*members, job) if row.cpus}
    if "" not in sizes:
        usual = next(iter(sizes.values())) if sizes else _asked_for(job)
        sizes[""] = usual | {"node_list": ""}
    return sizes


def _asked_for(job: Job) -> dict[str, Any]:
    parts = job.cluster.dialect.read(job.submission.script, Flavour()).components
    demands = [Demand(part) for part in parts]
    return {
        "nodes": sum(demand.nodes for demand in demands),
        "cpus": sum(max(demand.cpus, demand.nodes * demand.cpus_per_node) for demand in demands),
        "gpus": sum(demand.gpus for demand in demands),
    }


def blank_report(job: Job, index: str = "") -> JobReport:
    """Of the job or one member, with nothing known of how it went."""
    own_id = job.cluster.dialect.member_id(job.scheduler_id, index) if index else job.scheduler_id
    shared = ("name", "owner", "account", "partition", "directory", "command", "submitted_at", "time_limit")
    return JobReport(
        id=own_id,
        raw_id=own_id,
        job_id=job.scheduler_id,
        kind=JobKind.TASK if index else JobKind.JOB,
        member=index,
        **{name: getattr(job, name) for name in shared},
        state=job.state_if_lost,
        raw_state="",
        reason="",
        started_at=None,
        ended_at=None,
        nodes=0,
        cpus=0,
        gpus=0,
        node_list="",
    )
