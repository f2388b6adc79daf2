"""Everyone's runs from the server's history, and from its accounting log where the operator may read that."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from clusters.schedulers.accounting import REQUEUED, Clock, RunRecord, Size, state_of_run
from clusters.schedulers.pbs import placement, reports, states, units
from clusters.schedulers.pbs.commands import Record, call, output_of
from clusters.schedulers.pbs.listing import Listing, stamp
from clusters.schedulers.values import JobReport, JobState
from clusters.shell import CommandFailed, Shell, bash

# The log has a file for each of the server's days, and a run is in that of its end.
READ_LOG = r"""
cd -- "$1" && [ -r . ] || exit
for day in *; do
  [[ $day =~ ^[0-9]{8}$ && ! $day < $2 && ! $day > $3 ]] || continue
  awk -F';' -v from="$4" -v to="$5" '
    function value(name) { return match($0, " " name "=[0-9]+") ? substr($0, RSTART + length(name) + 2, 10) + 0 : 0 }
    ($2 == "E" || $2 == "R") && value("start") < to && value("end") >= from' <"$day" || exit
done
"""
LOOK_AHEAD = timedelta(days=9)
ENDED_BY_QDEL = "271"
PAIR = re.compile(r"""([\w.-]+)=("[^"]*"|'[^']*'|\S*)""")


@dataclass(frozen=True)
class PbsAccounting:
    shell: Shell
    jobs: Listing
    log_folder: str = ""
    only_of: str = ""

    def clock(self) -> Clock:
        now = output_of("date", call(self.shell, "date", "+%s")).strip()
        if not now.isdecimal():
            raise CommandFailed(f"date printed {now[:80]!r}.")
        return Clock(int(now))

    def runs(self, start: int, end: int, *, with_use: bool = True) -> list[RunRecord]:
        """The history has only each job's last run, but it knows better than the log why that one ended."""
        begun = (f"-ts.le.{stamp(_moment(end + 60))}", *(["-u", self.only_of] if self.only_of else []))
        ids = self.jobs.select(*begun)
        if self.jobs.server.keeps_history:
            ids += self.jobs.select("-H", f"-tm.ge.{stamp(_moment(start))}", *begun)
        return [*self._logged(start, end), *self.runs_of(set(ids), start)]

    def runs_of(self, scheduler_ids: Collection[str], since: int) -> list[RunRecord]:
        records = self.jobs.records({reports.array_of(job_id) for job_id in scheduler_ids})
        ran = (pair for pair in records if "[]" not in pair[0] and "exec_vnode" in pair[1])
        return [run for job_id, record in ran if (run := _of_history(reports.of_job(job_id, record), record))]

    def hides_jobs(self) -> bool:
        return False

    def tracks_gpus(self) -> bool:
        return True

    def sizes(self) -> list[Size]:
        return []

    def _logged(self, start: int, end: int) -> Iterator[RunRecord]:
        if not self.log_folder:
            return
        days = (f"{moment:%Y%m%d}" for moment in (_moment(start) - timedelta(days=1), _moment(end) + LOOK_AHEAD))
        result = call(self.shell, *bash(READ_LOG, self.log_folder, *days, str(start), str(end)))
        if result.status:
            raise CommandFailed(f"The accounting log in {self.log_folder} cannot be read. {result.message}".strip())
        for line in result.text.replace("\0", "").split("\n"):
            if (run := of_log(line)) and self.only_of in ("", run.owner):
                yield run


def _moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def _of_history(report: JobReport, record: Record) -> RunRecord | None:
    if not report.started_at:
        return None
    started = int(report.started_at.timestamp())
    submitted = int((report.submitted_at or report.started_at).timestamp())
    eligible = reports.moment(record.get("etime"))
    return RunRecord(
        scheduler_id=report.id,
        started=started,
        ended=max(int(report.ended_at.timestamp()) - report.suspended_seconds, started) if report.ended_at else None,
        state=state_of_run(report.state),
        exit_code=report.exit_code,
        owner=report.owner,
        account=report.account,
        partition=report.partition,
        name=report.name,
        submitted=submitted,
        eligible=min(int(eligible.timestamp()) if eligible else submitted, started),
        time_limit=report.time_limit,
        nodes=report.nodes,
        node_list=report.node_list,
        cpus=report.cpus,
        memory_mib=report.memory_mib,
        gpus=report.gpus,
        **(_use(record) if report.ended_at else {}),
    )


def of_log(line: str) -> RunRecord | None:
    """None for a line that is no run's: a whole array's, that of a job that never started, or half of one."""
    _time, kind, job_id, text = [*line.split(";", 3), "", "", ""][:4]
    record = {name: value.strip("\"'") for name, value in reversed(PAIR.findall(text))}
    times = [record.get(name, "") for name in ("ctime", "start", "end")]
    if "[]" in job_id or "exec_vnode" not in record or not all(re.fullmatch(r"[1-9][0-9]{0,10}", one) for one in times):
        return None
    # PBS does not escape a quote in an account's name, which can then imitate these. The history has that job too.
    if any(text.count(f" {name}=") > 1 for name in ("ctime", "start", "end", "exec_vnode")):
        return None
    (submitted, started, ended), eligible = map(int, times), record.get("etime", "")
    state, exit_code, _signal = states.outcome(record | {"job_state": "F", "stime": ""})
    if state is JobState.FAILED and record["Exit_status"] == ENDED_BY_QDEL:
        state = JobState.CANCELLED
    cpus, gpus, node_list = placement.in_all(record["exec_vnode"])
    walltime = units.or_none(units.read_time, record.get("resources_used.walltime"))
    return RunRecord(
        scheduler_id=job_id,
        started=started,
        ended=max(ended - reports.suspension(ended - started, walltime), started),
        state=REQUEUED if kind == "R" else str(JobState.UNKNOWN if state is JobState.REJECTED else state),
        exit_code=exit_code,
        owner=record.get("user", ""),
        account=record.get("account", ""),
        partition=record.get("queue", ""),
        name=record.get("jobname", ""),
        submitted=submitted,
        eligible=min(int(eligible) or submitted, started) if eligible.isdecimal() else submitted,
        time_limit=units.or_none(units.read_time, record.get("Resource_List.walltime")),
        nodes=units.or_none(units.read_count, record.get("Resource_List.nodect")) or 1,
        node_list=node_list,
        cpus=cpus,
        memory_mib=units.or_none(units.read_memory, record.get("Resource_List.mem")) or 0,
        gpus=gpus,
        **_use(record),
    )


def _use(record: Record) -> dict[str, Any]:
    return {
        "cpu_seconds": units.or_none(units.read_time, record.get("resources_used.cput")),
        "peak_memory_mib": units.or_none(units.read_memory, record.get("resources_used.mem")) or None,
    }
