"""Where a scheduler keeps no history, a job notes its own exit status before the queue forgets it."""

from datetime import UTC, datetime

from clusters.connections import shell_of
from clusters.shell import Command, bash
from jobs.models import Job

# The composer's exit-record block writes this, with `exit_status` set by the at-exit block.
WRITE = """at_exit 'mkdir -p ~/.cluster-portal; echo "$exit_status $(date +%s)" >~/.cluster-portal/exit-${job_id}'"""
# A cancellation, a time limit and a preemption all look like this from inside.
KILLED = 143

READ = 'record=$HOME/.cluster-portal/exit-$1; [ ! -f "$record" ] || head -c 100 "$record"'


def read(job: Job) -> tuple[int | None, datetime] | None:
    """The exit status, None if killed, and when. An older record is of an earlier job with this id."""
    words = shell_of(job.login).run(Command(bash(READ, job.scheduler_id), login_shell=False)).text.split()
    if len(words) != 2 or not all(word.isdecimal() and len(word) < 12 for word in words):
        return None
    ended_at = datetime.fromtimestamp(int(words[1]), UTC)
    if ended_at < (job.submitted_at or job.created_at).replace(microsecond=0):
        return None
    return None if int(words[0]) == KILLED else int(words[0]), ended_at
