"""Gives each running scan a turn. One walk at a time touches a cluster's disks, however many people scan."""

import time
from pathlib import Path
from typing import Any

import pydantic
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from clusters.connections import shell_of
from clusters.models import Cluster
from clusters.routines import routine
from clusters.shell import ClusterError, Command, CommandFailed, bash
from clusters.ssh import LoginRefused
from core.background import after
from jobs import folders
from storage.models import Scan
from storage.scans.findings import Turn

SCANS = "scans"
TURN_SECONDS = 10.0
MAX_TURNS = 360
MAX_FAILURES = 5
RETRY_SECONDS = 15
AT_REST_SECONDS = 300
MAX_BYTES = 32 * 1024 * 1024
# What a turn may take when the disk is slow to give even one entry.
PATIENCE_SECONDS = 60

WALK = Path(__file__).with_name("walk.py").read_text()
NO_FOLDER, NO_PYTHON = 3, 127
PROGRAM = """
cd || exit
python=$(command -v python3 || command -v /usr/libexec/platform-python) || exit 127
ionice -c 3 -p $$ 2>/dev/null
exec timeout "$1" nice -n 19 "$python" -I -c "${@:2}"
"""


@routine(SCANS)
def scan_in_turn(cluster: Cluster) -> float:
    """After each turn the disks rest for as long. A new scan goes first, since most need only one turn."""
    running, began = Scan.objects.running().filter(login__cluster=cluster), time.monotonic()
    due = running.filter(due_at__lte=timezone.now()).select_related("login__user", "login__cluster").order_by("due_at")
    if scan := due.filter(turns=0, failures=0).first() or due.first():
        _take_turn(scan)
    return 2 * (time.monotonic() - began) if running.exists() else AT_REST_SECONDS


def _take_turn(scan: Scan) -> None:
    try:
        turn = _walk(scan)
    except ClusterError as error:
        problem = str(error).replace("\0", "")
        is_final = isinstance(error, CommandFailed | LoginRefused) or scan.failures + 1 >= MAX_FAILURES
        if is_final:
            _end(scan, Scan.State.FAILED, problem=problem)
        else:
            _update(scan, problem=problem, failures=F("failures") + 1, due_at=after(RETRY_SECONDS))
        return
    counted = {"used_bytes": turn.used_bytes, "used_files": turn.used_files, "problem": "", "turns": scan.turns + 1}
    if turn.findings:
        _end(scan, Scan.State.COMPLETED, findings=turn.findings.stored(), **counted)
    else:
        _update(scan, checkpoint=turn.checkpoint, failures=0, due_at=timezone.now(), **counted)


def _walk(scan: Scan) -> Turn:
    is_last = scan.turns + 1 >= MAX_TURNS
    arguments = folders.normalise(scan.path), str(TURN_SECONDS), "last" if is_last else "more"
    argv = bash(PROGRAM, str(PATIENCE_SECONDS + 1), WALK, *arguments)
    command = Command(argv, scan.checkpoint, login_shell=False, seconds=PATIENCE_SECONDS, max_bytes=MAX_BYTES)
    result = shell_of(scan.login).run(command)
    if result.status == NO_FOLDER:
        raise CommandFailed(f"{scan.path} is not a folder that {scan.login.unix_name} may read.")
    if result.status == NO_PYTHON:
        raise CommandFailed("A scan needs python3 on the login node.")
    try:
        turn = Turn.model_validate_json(result.stdout)
    except pydantic.ValidationError:
        said = result.message.rpartition("\n")[2][:300]
        raise CommandFailed(said or "The scan's answer could not be read.") from None
    if is_last and not turn.findings:
        raise CommandFailed("The scan's answer could not be read.")
    return turn


def _update(scan: Scan, **values: Any) -> bool:
    """Not if it has been cancelled meanwhile."""
    return bool(Scan.objects.running().filter(pk=scan.pk).update(**values))


@transaction.atomic
def _end(scan: Scan, state: Scan.State, **values: Any) -> None:
    if _update(scan, state=state, ended_at=timezone.now(), checkpoint="", **values) and state == Scan.State.COMPLETED:
        scan.login.scans.filter(path=scan.path, started_at__lt=scan.started_at).delete()
