"""A job's private folder on the cluster, which holds its script, its tickets and their receipts.

The script's path is the job's token: the scheduler shows it beside the job, whatever the job is named.
"""

import hashlib
import re
from dataclasses import dataclass, replace
from enum import StrEnum
from uuid import UUID

from clusters.shell import Command, CommandFailed, Shell, bash
from core import lossless

TOKEN = re.compile(r"/\.cluster-portal/jobs/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/")

UPLOAD = """
umask 077
folder=$HOME/.cluster-portal/jobs/$1
mkdir -p "$folder" && cat >"$folder/upload.$$" || exit
if [ "$(sha256sum <"$folder/upload.$$")" = "$3  -" ]; then
  mv -f "$folder/upload.$$" "$folder/$2"
else
  rm -f "$folder/upload.$$"; echo "The script did not arrive whole." >&2; exit 1
fi
"""

# A ticket is the folder claim-N. Whoever makes it submits; everyone else reads the receipt. mkdir is atomic on NFS,
# where flock is not to be trusted. The traps let this finish when the connection is gone.
SUBMIT = """
trap '' HUP PIPE
folder=$HOME/.cluster-portal/jobs/$1 script=$2 claim=claim-$3 action=$4 directory=$5
shift 5
if [ ! -f "$folder/$script" ]; then
  echo lost
elif error=$(mkdir "$folder/$claim" 2>&1); then
  receipt=$(
    [ "$action" != withdraw ] || { echo withdrawn; exit; }
    cd
    [ "$action" != make ] || error=$(mkdir -p -- "$directory" 2>&1) || { printf 'no-directory\\n%s' "$error"; exit; }
    cd -- "$directory" 2>/dev/null || { printf 'no-directory\\n%s' "$directory"; exit; }
    reply=$("$@" "$folder/$script" 2>&1 </dev/null)
    printf 'replied %d\\n%s' $? "$reply"
  )
  printf %s "$receipt" >"$folder/$claim/receipt.new" && mv "$folder/$claim/receipt.new" "$folder/$claim/receipt"
  printf %s "$receipt"
elif [ -d "$folder/$claim" ]; then
  cat "$folder/$claim/receipt" 2>/dev/null || echo busy
else
  printf 'no-claim\\n%s' "$error"
fi
"""


class Outcome(StrEnum):
    REPLIED = "replied"
    """The submit command ran, now or earlier."""
    WITHDRAWN = "withdrawn"
    """The ticket was taken to make sure that it never runs."""
    NO_DIRECTORY = "no-directory"
    NO_TICKET = "no-claim"
    """The ticket could not be made, as in a full home."""
    BUSY = "busy"
    """Used, with no receipt: the submit command is running, or was killed."""
    LOST = "lost"
    """The folder was deleted, and with it the record of what was sent."""


@dataclass(frozen=True)
class Receipt:
    outcome: Outcome
    status: int
    output: str


def job_in(command: str) -> UUID | None:
    match = TOKEN.search(command)
    return UUID(match[1]) if match else None


@dataclass(frozen=True)
class JobFolder:
    shell: Shell
    job_id: UUID
    script_name: str

    def upload(self, script: str) -> None:
        digest = hashlib.sha256(lossless.to_bytes(script)).hexdigest()
        argv = bash(UPLOAD, str(self.job_id), self.script_name, digest)
        result = self.shell.run(Command(argv, stdin=script, login_shell=False))
        if result.status:
            raise CommandFailed(result.message)

    def submit(self, ticket: int, command: Command, directory: str, *, make_directory: bool) -> Receipt:
        """Submit, unless this ticket has been used. Safe to repeat, and to run twice at once."""
        return self._use_ticket(ticket, "make" if make_directory else "enter", directory, command)

    def withdraw(self, ticket: int) -> Receipt:
        """Use up the ticket without submitting, unless it has been used."""
        return self._use_ticket(ticket, "withdraw", "", Command([], login_shell=False))

    def _use_ticket(self, ticket: int, action: str, directory: str, command: Command) -> Receipt:
        argv = bash(SUBMIT, str(self.job_id), self.script_name, str(ticket), action, directory, *command.argv)
        first_line, _, output = self.shell.run(replace(command, argv=argv, max_bytes=2**20)).text.partition("\n")
        outcome, _, status = first_line.partition(" ")
        try:
            return Receipt(Outcome(outcome), int(status or 0), output)
        except ValueError:
            return Receipt(Outcome.BUSY, 0, "")  # A receipt cut short says no more than a missing one.
