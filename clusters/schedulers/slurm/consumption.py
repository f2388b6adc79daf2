"""sacct, with each job's steps: only they have its use of memory."""

from collections import defaultdict
from collections.abc import Collection

from clusters.schedulers.slurm import fields
from clusters.schedulers.slurm.commands import Table, call
from clusters.schedulers.values import Consumption
from clusters.shell import Shell

COLUMNS = ("JobID", "TotalCPU", "TRESUsageInTot")


def read(shell: Shell, job_ids: Collection[str]) -> dict[str, Consumption]:
    """The memory is that of the largest step. Steps that ran side by side used more."""
    table = Table("sacct", COLUMNS)
    layout = ["--noheader", "--parsable", f"--delimiter={table.delimiter}", f"--format={','.join(COLUMNS)}"]
    seconds, memory = {}, defaultdict[str, int](int)
    for row in table.read(call(shell, "sacct", "--allusers", *layout, f"--jobs={','.join(sorted(job_ids))}"), dict):
        job_id, _, step = row["JobID"].partition(".")
        memory[job_id] = max(memory[job_id], fields.memory_in_tres(row["TRESUsageInTot"], unit="B"))
        if not step:
            seconds[job_id] = fields.seconds(row["TotalCPU"].partition(".")[0]) or 0
    return {job_id: Consumption(used, memory[job_id]) for job_id, used in seconds.items()}
