"""Gives each running scan a turn. One walk at a time touches a cluster's disks, however many people scan."""

import time
from contextlib import suppress
from typing import Any

import pydantic
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from clusters.connections import shell_of
from clusters.models import Cluster
from clusters.routines import routine
from clusters.shell import ClusterError, CommandFailed
from clusters.ssh import LoginRefused, programs
from core.background import after
from jobs import folders
from storage.models import Scan
from storage.scans.findings import Turn

SCANS = "scans"
WALK = "storage.scans.walk.gently"
TURN_SECONDS = 10.0
MAX_TURNS = 360
MAX_FAILURES = 5
RETRY_SECONDS = 15
AT_REST_SECONDS = 300
MAX_BYTES = 32 * 1024 * 1024
# What a turn may take when the disk is slow to give even one entry.
PATIENCE_SECONDS = 60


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
        if isinstance(error, CommandFailed | LoginRefused | programs.NoPython) or scan.failures + 1 >= MAX_FAILURES:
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
    arguments = {
        "folder": folders.normalise(scan.path),
        "checkpoint": scan.checkpoint,
        "seconds": TURN_SECONDS,
        "is_last": is_last,
        "patience": PATIENCE_SECONDS + 1,
    }
    answer = programs.ask(shell_of(scan.login), WALK, arguments, seconds=PATIENCE_SECONDS, max_bytes=MAX_BYTES)
    if answer is None:
        raise CommandFailed(f"{scan.path} is not a folder that {scan.login.unix_name} may read.")
    with suppress(pydantic.ValidationError):
        if (turn := Turn.model_validate(answer)).findings or not is_last:
            return turn
    raise CommandFailed("The scan's answer could not be read.")


def _update(scan: Scan, **values: Any) -> bool:
    """Not if it has been cancelled meanwhile."""
    return bool(Scan.objects.running().filter(pk=scan.pk).update(**values))


@transaction.atomic
def _end(scan: Scan, state: Scan.State, **values: Any) -> None:
    if _update(scan, state=state, ended_at=timezone.now(), checkpoint="", **values) and state == Scan.State.COMPLETED:
        scan.login.scans.filter(path=scan.path, started_at__lt=scan.started_at).delete()
