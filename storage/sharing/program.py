"""Asks `remote` on the cluster, as the folder's owner."""

from typing import Any

from clusters.shell import Command, CommandFailed, Shell, bash
from clusters.ssh import programs
from storage.sharing import answers

Answer = dict[str, Any]

MAIN = "storage.sharing.remote.main.main"
MAX_BYTES = 4 * 1024 * 1024


def ask(shell: Shell, action: str, **fields: object) -> Answer:
    """Its `status` is ok, refused, failed, or busy while a change goes on. Raises ClusterError."""
    try:
        answer = programs.ask(shell, MAIN, {"request": {"action": action, **fields}}, max_bytes=MAX_BYTES)
        return answers.checked(action, answer)
    except programs.NoPython:
        return {"status": "refused", "cause": "no_python"}
    except ValueError:
        raise CommandFailed("The login node's answer about the folder could not be read.") from None


def umask_of(shell: Shell) -> int:
    """The loosest of a terminal's, a job's and scp's, which each read other login files."""
    umask = 0o777
    argv = bash("umask")
    for command in (Command(argv, interactive=True), Command(argv), Command(argv, login_shell=False)):
        printed = shell.run(command).text
        try:
            umask &= int(printed, 8)
        except ValueError:
            raise CommandFailed(f"umask printed {printed[:100]!r}") from None
    return umask


def reason_in(answer: Answer) -> Answer:
    """Of one that was refused, or that failed."""
    return {"cause": "failed"} | {key: value for key, value in answer.items() if key != "status"}
