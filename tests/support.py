"""What tests in several folders share."""

import os
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Barrier

import pytest
from django.db import connection
from django.utils import timezone

from accounts.models import Mail
from clusters.schedulers.slurm.fields import job_identity
from clusters.schedulers.values import JobReport, JobState, NodeReport, PartitionReport
from clusters.shell import Result

ROOT = Path(__file__).parent.parent
HOSTILE = """a "b" 'c' $(touch pwned) `touch pwned` <img src=x onerror=alert(1)> | ; # \\ é"""


def missing(what):
    """A missing component skips a test, except in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(what)


def public_file(name):
    path = ROOT.parent / "shared/public" / name
    if not path.exists():
        pytest.skip("other people's scripts and output are not in this repository, and ../shared/public is absent")
    return path


def eventually(check, seconds=30, pause=0.2):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s: {result!r}"
        time.sleep(pause)
    return result


def manage(data_dir, *arguments, **settings):
    """A command, in a process and a data directory of its own."""
    environment = os.environ | {
        "PORTAL_DATA_DIR": str(data_dir),
        "DJANGO_SETTINGS_MODULE": "portal.settings",
        **settings,
    }
    argv = [sys.executable, ROOT / "manage.py", *arguments]
    return subprocess.run(argv, env=environment, capture_output=True, text=True, timeout=120)


def blocks_of(page, language="sh"):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text())


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def in_days(days):
    return timezone.localdate() + timedelta(days=days)


def subjects_to(person):
    return [mail.subject for mail in mail_to(person.email)]


def at_once(*calls):
    """Each call's result or exception, from threads released together."""
    barrier = Barrier(len(calls))

    def run(call):
        barrier.wait()
        try:
            return call()
        except Exception as error:
            return error
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(run, calls))


def mail_to(address):
    return list(Mail.objects.filter(recipient=address).order_by("created_at"))


def link_in(mail):
    return re.search(r"https?://[^/\s]+(/\S+)", mail.body)[1]


def recording(name):
    """A stream with a count of bytes is exactly so long, and need not be UTF-8."""
    data = (ROOT / "tests/recordings" / f"{name}.txt").read_bytes()

    def stream(name):
        heading = re.search(rb"^### %b(?: \((\d+) bytes\))?.*\n" % name, data, re.MULTILINE)
        rest = data[heading.end() :]
        return rest[: int(heading[1])] if heading[1] else re.split(rb"(?m)^### ", rest)[0]

    return Result(int(re.search(rb"### exit\D+(\d+)", data)[1]), stream(b"stdout"), stream(b"stderr"))


class Replay:
    """A shell that answers every command with one recorded result."""

    def __init__(self, result):
        self.result = result

    def run(self, command):
        return self.result


def report(id="7", state="running", **fields):
    job_id, kind, member = job_identity(id)
    submitted_at = datetime(2026, 1, 1, tzinfo=UTC)
    defaults = {
        "raw_id": job_id,
        "name": "job",
        "owner": "student",
        "account": "general",
        "partition": "batch",
        "raw_state": state.upper(),
        "reason": "",
        "submitted_at": submitted_at,
        "started_at": None if state == "pending" else submitted_at,
        "ended_at": None if state in ("pending", "running") else submitted_at,
        "time_limit": 60,
        "nodes": 1,
        "cpus": 1,
        "gpus": 0,
        "node_list": "",
        "command": "/home/student/run.sh",
        "directory": "/home/student",
    }
    return JobReport(id=id, job_id=job_id, kind=kind, member=member, state=JobState(state), **defaults | fields)


def quicken_logins(sandbox):
    """Environment Modules starts Tcl in every login shell, which is most of a command's time. This keeps its answer."""
    if sandbox.layout.several_users:
        program = "/usr/lib/*/modulecmd.tcl bash autoinit >/etc/modules.bash && echo '. /etc/modules.bash' >$0"
        done = sandbox.run("root", "bash", "-c", program, "/etc/profile.d/modules.sh")
        assert done.returncode == 0, done.stderr


def snapshot_of(cluster):
    """Its nodes and partitions, as a poll would report them."""
    kinds = {NodeReport: cluster.nodes, PartitionReport: cluster.partitions}
    stored = {kind: set(kind.__dataclass_fields__) - {"node_list"} for kind in kinds}
    return [[kind(**row) for row in rows.values(*stored[kind])] for kind, rows in kinds.items()]
