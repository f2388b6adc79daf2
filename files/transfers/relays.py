"""A copy from another cluster is an operation of the one that it goes to. A worker's thread passes its bytes on."""

import threading
import time
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import replace

from django.db import connection

from clusters.connections import shell_of
from clusters.models import Login
from clusters.shell import ClusterError, CommandFailed, NotSent
from clusters.ssh.programs import Message, NoPython, Program, running
from files.transfers.programs import program
from interactive.admission import can_log_in

START_SECONDS = 10
PATIENCE_SECONDS = 300
CHECK_SECONDS = 10


def start(source: Login, target: Login, request: Message) -> Message | None:
    """Gives the report only if the operation could not be claimed. Asking again starts nothing. Raises ClusterError."""
    if not can_log_in(source):
        raise NotSent(f"The portal may not log in as {source} just now.")
    offer = program("relaying.offer", folder=request["folder"], names=request["names"], operation=request["id"])
    take = program("relaying.take", request=request, source=source.cluster.slug)
    with ExitStack() as ends:
        # The source goes first, so that nothing is claimed while it cannot be reached.
        try:
            sender = ends.enter_context(_running(source, "relays out", offer))
            _first_of(sender)
        except ClusterError as error:
            raise error if isinstance(error, NotSent) else NotSent(str(error)) from None
        receiver = ends.enter_context(_running(target, "relays in", take))
        answer = _first_of(receiver)
        if "wanted" in answer:
            sender.tell(answer)
            logins = [source.pk, target.pk]
            threading.Thread(target=_pass_on, args=(sender, receiver, logins, ends.pop_all()), daemon=True).start()
    return answer.get("unclaimed")


def _running(login: Login, lane: str, source: str) -> AbstractContextManager[Program]:
    """In a lane of its own, so that it takes no channel from the person's jobs."""
    shell = shell_of(login)
    return running(replace(shell, route=replace(shell.route, lane=lane)), source, START_SECONDS)


def _first_of(end: Program) -> Message:
    message, _data = end.hear()
    if message.get("outcome") == "no-python":
        raise NoPython
    if message.get("outcome") == "error":
        raise CommandFailed(f"Python failed on the login node: {message.get('cause')}")
    end.be_patient(PATIENCE_SECONDS)
    return message


def _pass_on(sender: Program, receiver: Program, logins: list[object], ends: ExitStack) -> None:
    """However this ends, the receiver cleans up and records it."""
    checked_at, message = time.monotonic(), Message()
    with ends, suppress(ClusterError):
        while "outcome" not in message:
            message, data = sender.hear()
            if time.monotonic() > checked_at + CHECK_SECONDS:
                if not _may_go_on(logins):
                    return
                checked_at = time.monotonic()
            receiver.tell(message, data)
        receiver.hear()  # Closing the channel sooner would drop what it has yet to read.


def _may_go_on(logins: list[object]) -> bool:
    with closing(connection):
        return sum(map(can_log_in, Login.objects.filter(pk__in=logins))) == len(logins)
