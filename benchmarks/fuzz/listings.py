"""What must hold of anything that a cluster prints: it is a ClusterError, or values that fit the tables."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from clusters.schedulers import DIALECTS, SCHEDULERS, indices
from clusters.schedulers.protocol import Scheduler
from clusters.schedulers.values import JobReport, NodeReport, Verdict
from clusters.shell import ClusterError, Command, ReplyLost
from clusters.ssh.framing import Frame
from tests.fixtures.answers import Answers

MARK = b"MARK"


def listing(name: str, ask: Callable[[Scheduler], Any], fixed: dict[str, bytes], data: bytes) -> None:
    try:
        answer = ask(SCHEDULERS[name](Answers(data, fixed)))
    except ClusterError:
        return
    for row in answer.values() if isinstance(answer, dict) else answer if isinstance(answer, list) else ():
        _fits(row)
        if isinstance(row, JobReport):
            assert int(re.split(r"\D", row.id)[0]) < 2**63
            DIALECTS[name].nodes_in(row.node_list)
        if isinstance(row, NodeReport):
            assert all(0 <= count < 2**31 for count in (*row.gpus.values(), *row.gpus_used.values()))


def _fits(row: object) -> None:
    for name in ("nodes", "cpus", "cpus_used", "gpus", "nice", "exit_code", "signal", "restarts", "max_nodes"):
        value = getattr(row, name, None)
        assert not isinstance(value, int) or abs(value) < 2**31
    for name in (
        "memory_mib",
        "memory_used_mib",
        "max_memory_mib",
        "peak_memory_mib",
        "cpu_seconds",
        "max_seconds",
        "time_limit",
    ):
        assert abs(getattr(row, name, None) or 0) < 2**63


def submit_reply(name: str, data: bytes) -> None:
    """There is an id exactly when the job was accepted, and it was in the reply."""
    output = data[1:].decode(errors="replace")
    reply = DIALECTS[name].read_submit_reply(data[0] if data else 0, output)
    assert bool(reply.job_id) == (reply.verdict is Verdict.ACCEPTED)
    assert reply.job_id in output


def ranges(data: bytes) -> None:
    """Neither a list of hosts nor an array's indices can explode."""
    text = data.decode(errors="replace")
    assert sum(map(len, DIALECTS["slurm"].nodes_in(text))) < 2**26
    assert all(len(run) <= 10**9 for run in indices.runs(text))


def framing(data: bytes) -> None:
    """Any reply is a result or a lost one. A true one comes out whole, whatever the login files printed."""
    frame = Frame(Command(["true"]))
    mark = frame.mark.encode()
    noise, _, output = data.partition(b"\0")
    with suppress(ReplyLost):
        assert 0 <= frame.result(noise.replace(MARK, mark), output.replace(MARK, mark)).status < 1000
    result = frame.result(noise + mark + output + mark + b" 3 " + mark + noise, noise + mark + output + mark)
    assert (result.status, result.stdout, result.stderr) == (3, output, output)
    text = output.decode(errors="replace").replace("\0", "")
    assert Frame(Command(["echo", text], stdin=text)).program().count(b"\n") == 1
