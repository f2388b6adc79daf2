"""What Slurm still knows of how a job was submitted.

The controller has the script until a few minutes after the job's end. Accounting always has the command line, and
has the script and the environment only under AccountingStoreFlags=job_script,job_env.
"""

import re
from datetime import UTC, datetime, timedelta

from clusters.schedulers.slurm import history, queue
from clusters.schedulers.slurm.commands import call
from clusters.schedulers.submit_lines import SubmitRecord
from clusters.schedulers.values import JobKind, JobReport
from clusters.shell import Shell
from core import lossless

# The command line reaches accounting seconds after the rest. A job from slurmrestd never has one.
ACCOUNTING_LAG = timedelta(minutes=1)
HEADING = re.compile(rb"^(?:Batch Script|Environment used) for \d.*\n-{80}\n", re.MULTILINE)
# A value may go on over several lines.
VARIABLE = re.compile(r"^([^\s=]+)=", re.MULTILINE)


def read(shell: Shell, job_id: str, owner: str, not_after: datetime, *, has_accounting: bool) -> SubmitRecord:
    def first_of(reports: list[JobReport]) -> JobReport | None:
        own = [r for r in reports if r.owner == owner and r.submitted_at and r.submitted_at <= not_after]
        return min(own, key=lambda report: (not report.command, report.kind is JobKind.RANGE, report.id), default=None)

    queued = first_of(queue.list_jobs(shell, [job_id]))
    accounted = first_of(history.by_id(shell, [job_id])) if has_accounting else None
    script = _from_controller(shell, job_id) if queued else None
    variables = None
    if accounted:
        stored_id = job_id if accounted.kind is JobKind.RANGE else accounted.id
        script = script or _stored(shell, stored_id, "--batch-script")
        variables = _variables(_stored(shell, stored_id, "--env-vars"))
    line = accounted.command if accounted else ""
    is_new = bool(queued and queued.submitted_at and datetime.now(UTC) - queued.submitted_at < ACCOUNTING_LAG)
    return SubmitRecord(
        line=line,
        command=queued.command if queued else "",
        script=script,
        variables=variables,
        directory=(variables or {}).get("SLURM_SUBMIT_DIR", ""),
        is_early=has_accounting and is_new and not line,
    )


def _from_controller(shell: Shell, job_id: str) -> bytes | None:
    """When there is none, scontrol says so on standard error and may still exit with 0."""
    return call(shell, "scontrol", "write", "batch_script", job_id, "-").stdout or None


def _stored(shell: Shell, job_id: str, option: str) -> bytes | None:
    _before, *texts = HEADING.split(call(shell, "sacct", f"--jobs={job_id}", option).stdout)
    return texts[0].removesuffix(b"\n") if texts and texts[0].strip() not in (b"", b"NONE") else None


def _variables(stored: bytes | None) -> dict[str, str] | None:
    if stored is None:
        return None
    _before, *parts = VARIABLE.split(lossless.to_text(stored))
    return {name: value.removesuffix("\n") for name, value in zip(parts[::2], parts[1::2], strict=True)}
