"""Everyone's runs from sacct, with what their steps used."""

import math
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from clusters.schedulers.accounting import REQUEUED, RESIZED, Clock, RunRecord, Size, state_of_run
from clusters.schedulers.slurm import consumption, fields, privacy
from clusters.schedulers.slurm.commands import FORMATS, OPTION_VARIABLES, Table, call, readable, sacctmgr_rows
from clusters.schedulers.slurm.queue import MAX_IDS, REVOKED
from clusters.schedulers.values import JobState
from clusters.shell import ClusterError, Command, CommandFailed, Shell, bash

COLUMNS = (
    *("JobID", "JobIDRaw", "JobName", "User", "UID", "Account", "Partition", "State", "ExitCode", "NodeList"),
    *("Submit", "Eligible", "Start", "End", "Suspended", "Timelimit", "AllocTRES", "TotalCPU", "TRESUsageInTot"),
)
SECONDS, MAX_BYTES = 120, 64 * 1024 * 1024
ENDS_A_RUN = {"REQUEUED": REQUEUED, "RESIZING": RESIZED}
Row = dict[str, str]
Span = tuple[float, float]
EVER = (0, math.inf)


class Held(NamedTuple):
    nodes: int
    cpus: int
    memory_mib: int
    billing: int
    gpus: int | None
    gpu_model: str


@dataclass(frozen=True)
class Sacct:
    shell: Shell
    cluster_name: str
    only_of: str = ""

    def clock(self) -> Clock:
        """The controller queues its records while slurmdbd is away, and sdiag says how many wait."""
        now, _, report = call(self.shell, *bash("date +%s; sdiag")).text.partition("\n")
        if not now.isdecimal():
            raise CommandFailed(f"date printed {now[:80]!r}.")
        return Clock(int(now), is_behind=bool(re.search(r"^DBD Agent queue size: +[1-9]", report, re.MULTILINE)))

    def runs(self, start: int, end: int, *, with_use: bool = True) -> list[RunRecord]:
        """Asking by state would spare the pending jobs' rows, but slurmdbd then reads its whole table."""
        window = (f"--starttime=uts{start}", f"--endtime=uts{end}")
        if not with_use:
            return self._read(*window, "--allocations")
        runs = self._read(*window, within=(start, end))
        # Those that began earlier are asked for again, from their start. Without an answer, their use stays unknown.
        if older := [run for run in runs if run.ended is not None and run.started < start <= run.ended <= end]:
            with suppress(ClusterError):
                whole = self.runs_of({run.scheduler_id for run in older}, min(run.started for run in older))
                measured = {(run.scheduler_id, run.started): run for run in whole if run.cpu_seconds is not None}
                return [measured.get((run.scheduler_id, run.started), run) for run in runs]
        return runs

    def runs_of(self, scheduler_ids: Collection[str], since: int) -> list[RunRecord]:
        ids, start = sorted(scheduler_ids), f"--starttime=uts{since}"
        batches = (",".join(ids[first : first + MAX_IDS]) for first in range(0, len(ids), MAX_IDS))
        return [run for batch in batches for run in self._read(start, f"--jobs={batch}", within=(since, math.inf))]

    def hides_jobs(self) -> bool:
        return "jobs" in privacy.words(privacy.configuration(self.shell, "sacctmgr"), "PrivateData")

    def tracks_gpus(self) -> bool:
        listing = call(self.shell, "scontrol", "show", "config").text
        return bool(re.search(r"^AccountingStorageTRES .*gres/gpu", listing, re.MULTILINE))

    def sizes(self) -> list[Size]:
        query = ["event", "event=cluster", "all_time", f"clusters={self.cluster_name}"]
        rows = sacctmgr_rows(self.shell, query, ["TimeStart", "TRES"])
        found = [(int(since), _held(tres)) for since, tres in rows if since.isdecimal()]
        return [Size(since, held.cpus, held.gpus) for since, held in sorted(found, key=lambda row: row[0]) if held.cpus]

    def _read(self, *filters: str, within: Span = EVER) -> list[RunRecord]:
        """Without --local, each cluster of a federation would count the others' runs too."""
        table = Table("sacct", COLUMNS)
        whose = f"--user={self.only_of}" if self.only_of else "--allusers"
        layout = ["--noheader", "--parsable", f"--delimiter={table.delimiter}", f"--format={','.join(COLUMNS)}"]
        argv = ["sacct", whose, "--local", "--duplicates", "--noconvert", *layout, *filters]
        command = Command(argv, env=FORMATS, unset_prefixes=OPTION_VARIABLES, seconds=SECONDS, max_bytes=MAX_BYTES)
        try:
            jobs = _jobs(table.each(self.shell.run(command)))
            return [_run(row, steps, within) for row, steps in jobs if _ran(row)]
        except ValueError as error:
            raise CommandFailed(f"sacct printed a value that the portal cannot read: {error}") from error


def _jobs(rows: Iterator[Row]) -> Iterator[tuple[Row, list[Row]]]:
    """Each job's steps follow it."""
    job, steps = None, list[Row]()
    for row in rows:
        if "." in row["JobID"]:
            steps.append(row)
            continue
        if job:
            yield job, steps
        job, steps = row, []
    if job:
        yield job, steps


def _ran(row: Row) -> bool:
    """A job that was cancelled while it waited has a start too."""
    return row["Start"].isdecimal() and row["NodeList"] not in fields.NOTHING and row["State"] != REVOKED


def _run(row: Row, steps: list[Row], within: Span = EVER) -> RunRecord:
    """sacct lists, and adds up in TotalCPU, only the steps of the time that it is asked about, which is `within`."""
    started, held = int(row["Start"]), _held(row["AllocTRES"])
    ended = max(int(row["End"]), started) if row["End"].isdecimal() else None
    state, exit_code = _outcome(row["State"], row["ExitCode"], has_ended=ended is not None)
    is_measured = ended is not None and within[0] <= started <= ended <= within[1] and _is_measured(steps, held.nodes)
    return RunRecord(
        scheduler_id=row["JobID"],
        raw_id=row["JobIDRaw"],
        started=started,
        ended=ended,
        state=state,
        exit_code=exit_code,
        owner=row["User"],
        uid=int(row["UID"]) if row["UID"].isdecimal() else None,
        account=row["Account"],
        partition=row["Partition"],
        name=readable(row["JobName"]),
        submitted=int(row["Submit"]) if row["Submit"].isdecimal() else started,
        eligible=min(int(row["Eligible"]), started) if row["Eligible"].isdecimal() else started,
        time_limit=fields.seconds(row["Timelimit"]),
        suspended=fields.seconds(row["Suspended"]) or 0,
        node_list=row["NodeList"],
        nodes=held.nodes,
        cpus=held.cpus,
        memory_mib=held.memory_mib,
        billing=held.billing,
        gpus=held.gpus,
        gpu_model=held.gpu_model,
        cpu_seconds=consumption.cpu_seconds(row) if is_measured else None,
        peak_memory_mib=(consumption.peak_memory(steps) or None) if is_measured else None,
        gpu_percent=_gpu_percent(steps, held.gpus) if is_measured and held.gpus else None,
    )


@lru_cache(maxsize=1024)
def _outcome(raw_state: str, ending: str, *, has_ended: bool) -> tuple[str, int | None]:
    if not has_ended:
        return JobState.RUNNING.value, None
    job_state = fields.job_state(raw_state, "")
    state = ENDS_A_RUN.get(raw_state) or state_of_run(job_state)
    # Where Slurm has no exit code, the cell is empty.
    exit_code = fields.ending(job_state, ending)[0] if ending else None
    return JobState.UNKNOWN.value if state == JobState.RUNNING else state, exit_code


@lru_cache(maxsize=4096)
def _held(tres: str) -> Held:
    amounts = dict(pair.partition("=")[::2] for pair in tres.split(","))
    models = sorted(model[1:] for model, _count in fields.GPU_TRES.findall(tres) if model)
    nodes, cpus, billing = (fields.count(amounts.get(name, "0")) for name in ("node", "cpu", "billing"))
    return Held(nodes, cpus, fields.memory_in_tres(tres), billing, fields.gpus_in_tres(tres) or None, "+".join(models))


def _is_measured(steps: list[Row], nodes: int) -> bool:
    """Slurm sees only what it starts. Without a step of srun's, that is the first node alone."""
    sampled = [step for step in steps if step["TRESUsageInTot"] and not step["JobID"].endswith(".extern")]
    return any(nodes == 1 or step["JobID"][-1].isdecimal() for step in sampled)


def _gpu_percent(steps: list[Row], gpus: int) -> float | None:
    """Slurm keeps each task's busiest moment, summed over its GPUs, so this is the most that they can have done."""
    peaks = [found[1] for step in steps if (found := re.search(r"gres/gpuutil=(\d{1,9})", step["TRESUsageInTot"]))]
    return min(sum(map(int, peaks)) / gpus, 100) if peaks else None
