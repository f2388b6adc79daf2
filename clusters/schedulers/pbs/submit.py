"""qsub, and what its reply says of whether the job exists."""

import re

from clusters.schedulers.values import SubmitReply, Verdict
from clusters.shell import Command, bash

# With -k d, output is added to a file that exists. So each file that a directive names is noted beside the script as
# it is now: its inode, its size, and a checksum of its start. jobs/detail/output.py reads on from there.
NOTE_FILES = r"""
script=${!#}
sed -n 's/^[[:space:]]*#PBS//p' "$script" | xargs printf '%s\n' 2>/dev/null | while IFS= read -r word; do
  path=${word#-[oe]}; path=${path#*:}
  [ -f "$path" ] && found=$(stat -L -c '%i %s' -- "$path") || continue
  echo "$found $(head -c "${found#* }" -- "$path" | head -c 4096 | cksum)"
done 2>/dev/null >"${script%/*}/.files-before"
"""
# When no destination of a routing queue takes a job, qsub still prints an id and exits with 0. So ask for the job.
# Without history, one that is gone may also have run and ended. -f keeps qsub from leaving a daemon behind.
SUBMIT = """
id=$(qsub -f "$@"); status=$?
echo "$id"
[ "$status" = 0 ] || exit "$status"
answer=$(qstat -x "${id##*$'\\n'}" 2>&1 >/dev/null)
case $answer in
  *"Unknown Job Id"*) echo "portal: discarded" ;;
  *"not configured"*) qstat "${id##*$'\\n'}" 2>&1 | grep -q "Unknown Job Id" && echo "portal: gone" ;;
esac
exit 0
"""
DISCARDED = (
    "PBS gave the job the id {} and then discarded it: no destination of its queue takes it. "
    "Check the walltime, and the name of each resource."
)
GONE = (
    "PBS no longer knew the job a moment later. Either it had ended already, or no destination of its queue took it. "
    "If there is no output, check the walltime, and the name of each resource."
)
JOB_ID = re.compile(r"^\d+(?:\[\])?\.\S+$", re.MULTILINE)
NO_CONNECTION = re.compile(r"^qsub: cannot connect to server \S* \(errno=\d+\)$", re.MULTILINE)
# qsub exits with the error's number modulo 256. After these the server may have the job: a system, internal or
# protocol error, and a lost server.
REPLY_LOST = {number % 256 for number in (15010, 15011, 15031, 15034)}
SIGNALLED = range(129, 153)


def command(name: str = "") -> Command:
    return Command(bash(NOTE_FILES + SUBMIT, *(["-N", name] if name else [])), unset_prefixes=("PBS_DPREFIX",))


def read_reply(status: int, output: str) -> SubmitReply:
    message = re.sub(r"(?s)usage: qsub.*", "", output).strip()
    # With -W block=true, the status after an id is the job's own.
    if match := JOB_ID.search(output):
        if message.endswith("\nportal: discarded"):
            return SubmitReply(Verdict.REFUSED, message=DISCARDED.format(match[0]))
        return SubmitReply(Verdict.ACCEPTED, match[0], JOB_ID.sub("", message).replace("portal: gone", GONE).strip())
    if NO_CONNECTION.search(output):
        return SubmitReply(Verdict.NEVER_SEEN, message=message)
    is_unclear = not status or status in REPLY_LOST or status in SIGNALLED
    return SubmitReply(Verdict.UNCLEAR if is_unclear else Verdict.REFUSED, message=message)
