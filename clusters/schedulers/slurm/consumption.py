"""sacct, with each job's steps: only they have its use of memory."""

from collections import defaultdict
from collections.abc import Collection
from itertools import accumulate

from clusters.schedulers.slurm import fields
from clusters.schedulers.slurm.commands import Table, call
from clusters.schedulers.values import MAX_AMOUNT, Consumption
from clusters.shell import Shell

COLUMNS = ("JobID", "Start", "End", "TotalCPU", "TRESUsageInTot")


def read(shell: Shell, job_ids: Collection[str]) -> dict[str, Consumption]:
    table = Table("sacct", COLUMNS)
    layout = ["--noheader", "--parsable", f"--delimiter={table.delimiter}", f"--format={','.join(COLUMNS)}"]
    seconds, steps = {}, defaultdict[str, list[dict[str, str]]](list)
    for row in table.read(call(shell, "sacct", "--allusers", *layout, f"--jobs={','.join(sorted(job_ids))}"), dict):
        job_id, _, step = row["JobID"].partition(".")
        if step:
            steps[job_id].append(row)
        else:
            seconds[job_id] = cpu_seconds(row)
    return {job_id: Consumption(used, peak_memory(steps[job_id])) for job_id, used in seconds.items()}


def cpu_seconds(job: dict[str, str]) -> int:
    return fields.seconds(job["TotalCPU"].partition(".")[0]) or 0


def peak_memory(steps: list[dict[str, str]]) -> int:
    """Slurm keeps each step's peak, but not its time. So steps that ran side by side count as having peaked at once."""
    changes = sorted(change for step in steps for change in _changes_in_memory(step))
    return min(max(accumulate(amount for _when, amount in changes), default=0), MAX_AMOUNT)


def _changes_in_memory(step: dict[str, str]) -> list[tuple[float, int]]:
    """When the step took its memory, and when it gave it back. One within a second holds it for that second."""
    memory = fields.memory_in_tres(step["TRESUsageInTot"], unit="B")
    start, end = fields.moment(step["Start"]), fields.moment(step["End"])
    taken = start.timestamp() if start else 0
    return [(taken, memory), (max(end.timestamp(), taken + 1) if end else float("inf"), -memory)]
