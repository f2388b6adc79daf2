"""Ends what a locked account still runs on this machine, apart from its jobs."""

import contextlib
import os
import re
import signal
import time
from pathlib import Path
from typing import Dict, List, NamedTuple

PASSES = 50
# The daemons that start jobs, on a machine that is both a login node and a compute node.
JOB_STARTERS = ("slurmstepd", "pbs_mom")
# People can name control groups themselves only under user.slice.
JOB_CGROUP = re.compile(
    r"^[^:]*:[^:]*:(?!/user\.slice/).*(slurmstepd\.scope/job_|/slurm[^/]*/uid_|/pbs_jobs)", re.MULTILINE
)


class Process(NamedTuple):
    uid: int
    name: str
    parent: int
    session: int


Table = Dict[int, Process]


def end_all_but_jobs(uid: int) -> None:
    """In several passes, since a process may start another just before it is killed."""
    for _pass in range(PASSES):
        left = _outside_jobs(uid)
        if not left:
            return
        for pid in left:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.02)
    raise OSError(f"it is locked, but these of its processes did not end: {', '.join(map(str, left[:10]))}")


def _outside_jobs(uid: int) -> List[int]:
    """A job's process that has lost its parent is still in the job's session, or its control group."""
    table = _read_table()
    own = [pid for pid, process in table.items() if process.uid == uid]
    job_sessions = {table[pid].session for pid in own if _has_starter(pid, table)}
    return [pid for pid in own if table[pid].session not in job_sessions and not _is_in_job_cgroup(pid)]


def _is_in_job_cgroup(pid: int) -> bool:
    try:
        return bool(JOB_CGROUP.search(_read(pid, "cgroup")))
    except OSError:
        return False


def _has_starter(pid: int, table: Table) -> bool:
    seen = set()
    while pid in table and pid not in seen:
        if table[pid].uid == 0 and table[pid].name in JOB_STARTERS:
            return True
        seen.add(pid)
        pid = table[pid].parent
    return False


def _read_table() -> Table:
    table = {}
    for pid in (int(folder.name) for folder in Path("/proc").glob("[0-9]*")):
        try:
            stat, status = _read(pid, "stat"), _read(pid, "status")
        except OSError:
            continue  # It has just ended.
        name, _, rest = stat.partition("(")[2].rpartition(")")
        state, parent, _group, session = rest.split()[:4]
        fields = dict(re.findall(r"^(Uid|Threads):\s+(\d+)", status, re.MULTILINE))
        # A process whose first thread has ended is shown as a zombie while the others run on.
        if state != "Z" or fields["Threads"] != "1":
            table[pid] = Process(int(fields["Uid"]), name, int(parent), int(session))
    return table


def _read(pid: int, name: str) -> str:
    return Path("/proc", str(pid), name).read_bytes().decode(errors="replace")
