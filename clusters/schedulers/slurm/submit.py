"""sbatch, and what its reply says of whether the job exists."""

import re

from clusters.schedulers.slurm import environment
from clusters.schedulers.slurm.commands import OPTION_VARIABLES
from clusters.schedulers.values import SubmitReply, Verdict
from clusters.shell import Command

JOB_ID = re.compile(r"^(?:Submitted batch job )?(\d+)(?:;\S+)?$", re.MULTILINE)
TEST_ONLY = re.compile(r"^sbatch: Job \d+ to start at ", re.MULTILINE)
FAILURE = re.compile(r"^sbatch: error: Batch job submission failed: (.*)", re.MULTILINE)
NO_CREDENTIAL = re.compile(r"^sbatch: error: Munge encode failed", re.MULTILINE)
NEVER_SEEN = re.compile(r"\(connect failure\)|in standby mode")
# After any of these the controller may have the request: a frozen one creates the job once it thaws.
REPLY_LOST = re.compile(
    r"timed out|\((send|receive|shutdown) failure\)|Zero Bytes|Communication \w+ failure|Message \w+ failure"
    r"|Connection reset|Broken pipe|Transport endpoint|Unexpected (message|missing socket)|Insane message"
    r"|Protocol authentication error|Header lengths",
    re.IGNORECASE,
)


def command(name: str = "", script: str | None = None) -> Command:
    """Without a script, the job is the portal's own, and none of the person's variables apply."""
    options = ["--parsable", *([f"--job-name={name}"] if name else [])]
    # No format variables here: sbatch passes its environment on to the job.
    if script is None:
        return Command(["sbatch", *options], unset_prefixes=OPTION_VARIABLES)
    return Command([*environment.sbatch_for(script), *options], interactive=True)


def read_reply(status: int, output: str) -> SubmitReply:
    message = JOB_ID.sub("", output).strip()
    if match := JOB_ID.search(output):
        return SubmitReply(Verdict.ACCEPTED, match[1], message)
    # Other lines may repeat the user's own words. Without this one, sbatch never got as far as sending.
    failure = FAILURE.search(output)
    cause = failure[1] if failure else ""
    if TEST_ONLY.search(output):
        verdict = Verdict.REFUSED
    elif (
        message == environment.NO_CLUSTER_NAME or NEVER_SEEN.search(cause) or (failure and NO_CREDENTIAL.search(output))
    ):
        verdict = Verdict.NEVER_SEEN
    elif status == 0 or 128 < status < 255 or REPLY_LOST.search(cause):
        verdict = Verdict.UNCLEAR
    else:
        verdict = Verdict.REFUSED
    return SubmitReply(verdict, message=message)
