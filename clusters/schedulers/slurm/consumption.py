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
    """Slurm keeps each step's peak, but not its time. So steps that ran side by side count as having peaked at once."""
    table = Table("sacct", COLUMNS)
    layout = ["--noheader", "--parsable", f"--delimiter={table.delimiter}", f"--format={','.join(COLUMNS)}"]
    seconds, changes = {}, defaultdict[str, list[tuple[float, int]]](list)
    for row in table.read(call(shell, "sacct", "--allusers", *layout, f"--jobs={','.join(sorted(job_ids))}"), dict):
        job_id, _, step = row["JobID"].partition(".")
        if step:
            changes[job_id] += _changes_in_memory(row)
        else:
            seconds[job_id] = fields.seconds(row["TotalCPU"].partition(".")[0]) or 0
    return {job_id: Consumption(used, _peak(changes[job_id])) for job_id, used in seconds.items()}


def _changes_in_memory(step: dict[str, str]) -> list[tuple[float, int]]:
    """When the step took its memory, and when it gave it back. One within a second holds it for that second."""
    memory = fields.memory_in_tres(step["TRESUsageInTot"], unit="B")
    start, end = fields.moment(step["Start"]), fields.moment(step["End"])
    taken = start.timestamp() if start else 0
    return [(taken, memory), (max(end.timestamp(), taken + 1) if end else float("inf"), -memory)]


def _peak(changes: list[tuple[float, int]]) -> int:
    return min(max(accumulate(amount for _when, amount in sorted(changes)), default=0), MAX_AMOUNT)
