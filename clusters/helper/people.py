"""Does work with one person's rights, so that the operating system decides what it may read and write."""

import json
import os
import pwd
import signal
import tempfile
from typing import Any, Callable

from .system import Json, Refused


def become(account: pwd.struct_passwd) -> None:
    os.initgroups(account.pw_name, account.pw_gid)
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)
    os.umask(0o077)


def as_person(account: pwd.struct_passwd, work: Callable[[], object], seconds: int = 0) -> Any:
    """In a child process. An error keeps its cause but not its file's name, which is the person's own business."""
    with tempfile.TemporaryFile(buffering=0) as reply:
        child = os.fork()
        if child == 0:
            try:
                become(account)
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(seconds)
                reply.write(json.dumps(_outcome(work)).encode())
            finally:
                os._exit(0)
        if os.WIFSTOPPED(os.waitpid(child, os.WUNTRACED)[1]):
            os.kill(child, signal.SIGKILL)
        reply.seek(0)
        outcome: Json = json.loads(reply.read() or b'{"error": "it was stopped, or took too long"}')
    if "error" in outcome:
        raise OSError(f"in the home of {account.pw_name}: {outcome['error']}")
    return outcome["result"]


def _outcome(work: Callable[[], object]) -> Json:
    try:
        return {"result": work()}
    except OSError as error:
        return {"error": error.strerror or str(error)}
    except Refused as refusal:
        return {"error": str(refusal)}
