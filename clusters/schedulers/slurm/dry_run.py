"""sbatch --test-only: the scheduler's own verdict on a script, or on a user's access."""

import re

from clusters.schedulers.slurm import environment, fields
from clusters.schedulers.slurm.commands import FORMATS, call
from clusters.schedulers.slurm.submit import NEVER_SEEN, REPLY_LOST
from clusters.schedulers.values import DryRun
from clusters.shell import Command, CommandFailed, Result, Shell, bash

ACCESS_REFUSED = re.compile(
    r"Invalid account|not permitted|permission denied|Invalid partition|Invalid qos|Invalid user"
    r"|AssocMaxSubmitJobLimit|AssocGrpSubmitJobsLimit",
    re.IGNORECASE,
)
LACKS_NODES = re.compile(
    r"More processors requested|Requested (node|partition) configuration|Node count specification invalid"
    r"|Required node not available|Invalid feature specification|Memory specification can not be satisfied"
)
NO_NODES_NOW = re.compile("Requested node configuration is not available|Required node not available")
VERDICT = re.compile(r"^allocation failure: (.*)", re.MULTILINE)


def try_script(shell: Shell, script: str, directory: str) -> DryRun:
    argv = bash('cd; cd -- "$1" 2>/dev/null; shift; exec "$@" --test-only', directory, *environment.sbatch_for(script))
    result = shell.run(Command(argv, stdin=script, env=FORMATS, interactive=True, max_bytes=2**21))
    _require_answer(result)
    if result.status:
        lines = (
            re.sub(r"^(sbatch: (error: )?|allocation failure: )", "", line) for line in result.message.splitlines()
        )
        return DryRun(
            refusal="\n".join(lines)[:1000],
            lacks_nodes=bool(LACKS_NODES.search(result.message)),
            may_wait=bool(NO_NODES_NOW.search(result.message)),
            is_early="allocation failure: Invalid time specified" in result.message,
        )
    start = re.search(r"to start at (\d+)\b", result.message)
    return DryRun(starts_at=fields.moment(start[1]) if start else None)


def access_refusal(shell: Shell, account: str, partition: str) -> str | None:
    where = [f"--{name}={value}" for name, value in (("account", account), ("partition", partition)) if value]
    result = call(shell, "sbatch", "--test-only", "--time=1", *where, "--wrap=true")
    _require_answer(result)
    if result.status and ACCESS_REFUSED.search(result.message):
        return result.message
    if result.status and not VERDICT.search(result.message):
        raise CommandFailed(result.message)
    return None


def _require_answer(result: Result) -> None:
    verdict = VERDICT.search(result.message)
    if result.status in (126, 127) or (verdict and (NEVER_SEEN.search(verdict[1]) or REPLY_LOST.search(verdict[1]))):
        raise CommandFailed(result.message)
