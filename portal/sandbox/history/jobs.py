"""The jobs of the site's people. Slurm really runs them, so every record of them is its own."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass

from portal.sandbox.layout import SandboxError
from portal.sandbox.processes import Processes

Run = Callable[..., str]
"""Takes a user and a command, and gives its output."""

SLEEP = "exec sleep 86400"
RESERVATION = "ReservationName=sample-optics Accounts=optics Nodes=cn03 StartTime=now+60days Duration=60"


@dataclass(frozen=True)
class SampleJob:
    name: str
    owner: str
    options: str
    commands: str = SLEEP


FINISHED = (
    SampleJob("sample-requeued", "optics01", "-p batch -w cn01", f'[ "$SLURM_RESTART_COUNT" ] || {SLEEP}'),
    SampleJob("sample-cancelled", "polymers01", "-p batch -w cn01"),
    SampleJob("sample-completed", "astro01", "-p astro -n 4", "echo Sample result"),
    SampleJob("sample-failed", "genomics01", "-p batch", "echo Sample failure >&2; exit 3"),
    SampleJob("sample-array", "course01", "-p batch -t 5 -a 1-2", "exit $((SLURM_ARRAY_TASK_ID - 1))"),
    SampleJob("sample-gpus", "per_partition", "-p gpu --gres=gpu:v100:2", "echo $CUDA_VISIBLE_DEVICES"),
)
STANDING = (
    SampleJob("sample-suspended", "neuro01", "-p batch -w cn01 -t 1-0"),
    SampleJob("sample-requeued-held", "optics02", "-p batch -w cn01 -t 1-0"),
    SampleJob("sample-running", "astro02", "-p batch -w cn01 -c 2 -t 1-0"),
    SampleJob("sample-shards", "genomics02", "-p gpu --gres=shard:4 -t 1-0"),
    SampleJob("sample-gpu", "neuro02", "-p gpu --gres=gpu:a100:1 -t 1-0"),
    # The limit of its account's parent is four hours.
    SampleJob("sample-never-starts", "polymers02", "-p batch -t 8:00:00"),
)


@dataclass(frozen=True)
class Workload:
    run: Run
    processes: Processes

    def start(self) -> None:
        """Stopping the sandbox cancels the standing jobs, so each start has new ones. The others run once."""
        started = self.processes.layout.root / "run/jobs.started"
        if started.exists():
            return
        seeded = self.processes.layout.root / "state/jobs.seeded"
        finished = () if seeded.exists() else FINISHED
        ids = {}
        for job in (*finished, *STANDING):
            # Since the first start, its owner may have been suspended or offboarded.
            with nullcontext() if finished else suppress(SandboxError):
                ids[job.name] = self._submit(job)

        for name, command in {"sample-suspended": "suspend", "sample-requeued-held": "requeuehold"}.items():
            if name in ids:
                self._once_running(ids[name], "scontrol", command)
        if finished:
            self._once_running(ids["sample-cancelled"], "scancel")
            self._run_again(ids["sample-requeued"])
            self.run("root", "scontrol", "create", "reservation", *RESERVATION.split())
        for job in finished:
            self._wait(ids[job.name], "")
        seeded.touch()
        started.touch()

    def _submit(self, job: SampleJob) -> str:
        options = [f"--job-name={job.name}", *job.options.split(), f"--wrap={job.commands}"]
        return self.run(job.owner, "sbatch", "--parsable", *options).strip()

    def _once_running(self, job_id: str, *command: str) -> None:
        self._wait(job_id, "RUNNING")
        self.run("root", *command, job_id)

    def _run_again(self, job_id: str) -> None:
        self._once_running(job_id, "scontrol", "requeue")
        self._wait(job_id, "PENDING")
        # Slurm would wait for the first run's credential to expire. Another node has never seen it.
        self.run("root", "scontrol", "update", f"JobId={job_id}", "ReqNodeList=cn02", "StartTime=now")

    def _wait(self, job_id: str, state: str) -> None:
        """A job that has ended has no state in the queue."""

        def is_reached() -> bool:
            return self.run("root", "squeue", "--noheader", f"--jobs={job_id}", "--format=%T").strip() == state

        try:
            self.processes.wait_until("slurmctld", is_reached)
        except SandboxError:
            log = self.processes.log("slurmctld")
            raise SandboxError(f"The sample job {job_id} is not yet {state.lower() or 'over'}. See {log}.") from None
