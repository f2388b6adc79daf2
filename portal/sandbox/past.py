"""Writes runs into a sandbox's accounting database, as if they had taken place. sacct reports them like any other."""

import os
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, replace

from portal.sandbox.layout import Layout, SandboxError

STATES = {
    "running": 1,
    "completed": 3,
    "cancelled": 4,
    "failed": 5,
    "timeout": 6,
    "out_of_memory": 11,
    "requeued": 1024,
}
FIRST_ID = 10_000_000  # Far above the ids that the sandbox gives out.
BATCH_STEP, NO_VALUE = -5, 0xFFFFFFFE
ROWS_IN_A_STATEMENT = 500
ROWS_LEFT_FREE = 10_000  # For the real jobs that slurmdbd records meanwhile.


@dataclass(frozen=True)
class PastRun:
    owner: str
    account: str
    started: int
    seconds: int
    cpus: int
    name: str = "sample"
    partition: str = "batch"
    node: str = "cn01"
    state: str = "completed"
    waited: int = 0
    limit_minutes: int = 24 * 60
    memory_mib: int = 1024
    gpus: int = 0
    gpu_model: str = ""
    busy: float | None = None
    """The share of its cores that it used. With None it has no step."""
    peak_memory_mib: int = 0
    job_id: int | None = None
    uid: int | None = None
    step_seconds: int | None = None
    """With this, all that use is of a step of srun's at its start, and the script then idles."""


def query(layout: Layout, statements: str) -> list[list[str]]:
    """The columns that a release requires, and that the statements leave out, get empty values."""
    client = ["mariadb", "--no-defaults", "--host=127.0.0.1", f"--port={layout.port('mariadb')}", "--user=slurm"]
    done = subprocess.run(
        [*client, "--batch", "--skip-column-names", "slurm_acct_db"],
        input=f"SET sql_mode = '';\n{statements}",
        env=layout.environment | {"MYSQL_PWD": (layout.root / "etc/database.password").read_text().strip()},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise SandboxError(f"The accounting database refused a statement:\n{done.stderr[-500:]}")
    return [line.split("\t") for line in done.stdout.splitlines()]


def record(layout: Layout, runs: Iterable[PastRun]) -> None:
    """Their owners need not exist. GPUs are left out where accounting does not track them, as Slurm would."""
    tres = {name: int(number) for name, number in query(layout, "SELECT name, id FROM tres_table WHERE NOT deleted")}
    [[last_row, last_id]] = query(
        layout, "SELECT IFNULL(MAX(job_db_inx), 0), IFNULL(MAX(id_job), 0) FROM sandbox_job_table"
    )
    [[last_association]] = query(layout, "SELECT MAX(id_assoc) FROM sandbox_assoc_table")
    associations: dict[tuple[str, str], int] = {}
    jobs, steps = [], []
    # sacct prints NO_VALUE as an empty cell. With one login for everyone, only that login's runs are read.
    usual_uid = NO_VALUE if layout.several_users else os.getuid()
    for number, run in enumerate(runs, 1):
        row, job_id = int(last_row) + ROWS_LEFT_FREE + number, run.job_id or max(int(last_id), FIRST_ID) + number
        association = associations.setdefault((run.owner, run.account), int(last_association) + len(associations) + 1)
        jobs.append({"job_db_inx": row, "id_job": job_id, "id_assoc": association, **_job(run, tres, usual_uid)})
        if run.busy is not None:
            steps += _steps(row, run, run.busy)
    # sacct takes a job's owner from its association, even from one that has been deleted.
    former = [
        {"id_assoc": number, "user": owner, "acct": account, "partition": f"past{number}", "deleted": 1}
        for (owner, account), number in associations.items()
    ]
    # slurmdbd numbers its next row after the highest, so that one goes in first.
    query(layout, _insert("assoc", former) + _insert("job", jobs[-1:] + jobs[:-1]) + _insert("step", steps))


def forget(layout: Layout) -> None:
    """Deletes all that `record` wrote."""
    made_up = "id_assoc IN (SELECT id_assoc FROM sandbox_assoc_table WHERE `partition` LIKE 'past%')"
    rows = f"SELECT job_db_inx FROM sandbox_job_table WHERE {made_up}"
    steps = f"DELETE FROM sandbox_step_table WHERE job_db_inx IN ({rows})"
    query(layout, f"{steps}; DELETE FROM sandbox_job_table WHERE {made_up}")


def _job(run: PastRun, tres: dict[str, int], usual_uid: int) -> dict[str, object]:
    held = {1: run.cpus, 2: run.memory_mib, 4: 1, 5: run.cpus + 8 * run.gpus}
    held |= {tres[name]: run.gpus for name in ("gpu", f"gpu:{run.gpu_model}") if run.gpus and name in tres}
    amounts = ",".join(f"{number}={amount}" for number, amount in held.items())
    return {
        **{"id_user": run.uid or usual_uid, "id_qos": 1},
        **{"job_name": run.name, "account": run.account, "partition": run.partition, "nodelist": run.node},
        **{"state": STATES[run.state], "exit_code": 256 * (run.state == "failed"), "timelimit": run.limit_minutes},
        **{"nodes_alloc": 1, "cpus_req": run.cpus, "tres_alloc": amounts, "tres_req": amounts},
        **dict.fromkeys(("time_submit", "time_eligible"), run.started - run.waited),
        **{"time_start": run.started, "time_end": 0 if run.state == "running" else run.started + run.seconds},
        "het_job_offset": NO_VALUE,
    }


def _steps(row: int, run: PastRun, busy: float) -> list[dict[str, object]]:
    if run.step_seconds is None:
        return [_step(row, run, busy)]
    early = _step(row, run, busy) | {"id_step": 0, "time_end": run.started + run.step_seconds}
    return [_step(row, replace(run, peak_memory_mib=0), 0), early]


def _step(row: int, run: PastRun, busy: float) -> dict[str, object]:
    cpu_seconds = round(busy * run.cpus * run.seconds)
    used = f"1={cpu_seconds * 1000},2={run.peak_memory_mib * 2**20}"
    return {
        **{"job_db_inx": row, "id_step": BATCH_STEP, "step_name": "batch", "state": STATES["completed"]},
        **{"nodelist": run.node, "nodes_alloc": 1, "task_cnt": 1, "tres_alloc": f"1={run.cpus},4=1"},
        **{"time_start": run.started, "time_end": run.started + run.seconds, "user_sec": cpu_seconds},
        **dict.fromkeys(("tres_usage_in_ave", "tres_usage_in_max", "tres_usage_in_tot"), used),
    }


def _insert(table: str, rows: list[dict[str, object]]) -> str:
    def written(row: dict[str, object]) -> str:
        return ", ".join(f"X'{one.encode().hex()}'" if isinstance(one, str) else str(one) for one in row.values())

    batches = (rows[first : first + ROWS_IN_A_STATEMENT] for first in range(0, len(rows), ROWS_IN_A_STATEMENT))
    return "".join(
        f"INSERT INTO sandbox_{table}_table (`{'`, `'.join(batch[0])}`) VALUES ({'), ('.join(map(written, batch))});\n"
        for batch in batches
    )
