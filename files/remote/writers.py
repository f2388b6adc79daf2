"""Keeps an operation from taking away a file that a program is writing to, by the signs of `files/writers.sh`.

The program would go on writing to the old file: in the trash once it has been replaced, and to nowhere once it has
been moved to another disk.
"""

import os
import shlex
import stat
import subprocess
import time
from contextlib import suppress
from functools import lru_cache
from typing import Dict, List, Tuple

from files.remote.disk import Refusal, walk
from files.remote.run import MAY_BE_WRITTEN_TO, Run

REMEMBERED_SECONDS = 2


def require_no_writer(run: Run, entry: str) -> None:
    """Of a file, or of any file in a folder."""
    functions, recent = run.request["writers"], []
    if not functions:
        return
    since, in_use = _known(functions, time.monotonic() // REMEMBERED_SECONDS)
    for path, facts in walk(entry, lambda _refusal: None):
        run.advance()
        if not stat.S_ISREG(facts.st_mode):
            continue
        for other in in_use.get(os.path.basename(path), ()):  # No other is touched, since its disk may hang.
            with suppress(OSError):
                if os.path.samestat(facts, os.stat(other)):
                    raise Refusal("written_to", path)
        if since and facts.st_mtime >= int(since):
            recent.append(shlex.quote(path))
    first = 'for path in %s; do may_be_a_jobs "$path" && printf %%s "$path" && break; done' % " ".join(recent)
    path = _printed_by(functions, first) if recent else ""
    if path:
        raise Refusal(MAY_BE_WRITTEN_TO, path)


@lru_cache(maxsize=1)
def _known(functions: str, _period: float) -> Tuple[str, Dict[str, List[str]]]:
    """When the first running job began, and by name the files that are in use. It serves many entries in a row."""
    since, *paths = _printed_by(functions, r'printf "%s\0" "$since" "${outputs[@]}"; files_being_written').split("\0")
    in_use: Dict[str, List[str]] = {}
    for path in paths:
        in_use.setdefault(os.path.basename(path), []).append(path)
    return since, in_use


def _printed_by(functions: str, commands: str) -> str:
    program = os.fsencode("%s\n%s\nexit 0\n" % (functions, commands))
    environment = {"PATH": "/usr/bin:/bin", "HOME": os.environ["HOME"]}
    return os.fsdecode(subprocess.check_output(["bash"], input=program, env=environment))
