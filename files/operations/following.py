"""Starts each operation and follows it. The cluster holds the claim, so a start whose reply was lost is sent again."""

import posixpath
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import Restore
from clusters.connections import request_shell, shell_of
from clusters.models import Cluster
from clusters.routines import request_run
from clusters.shell import ClusterError, NotSent, Shell
from clusters.ssh import programs
from core.background import after
from core.turns import rounds
from files import writers
from files.models import Operation
from files.operations.reports import checked
from files.transfers import relays
from files.trash.records import record_trash

ROUTINE = "files"
RUNNING_PER_PERSON = 3
ANSWER_SECONDS = 10
MAX_REPORT_BYTES = 4 * 1024 * 1024
LEASE_SECONDS = 30
PAGE_WAITS_SECONDS = 1.5
# The cluster keeps a claim for longer, so nothing starts a second time.
START_WITHIN = timedelta(days=1)
SILENT_FOR = timedelta(minutes=10)
UNREACHABLE_FOR = timedelta(days=7)

IfExists, Kind, State = Operation.IfExists, Operation.Kind, Operation.State
# They only rename, and so need not wait behind a long copy.
QUICK = (Kind.TRASH, Kind.RESTORE)


def attend_to_due(cluster: Cluster) -> None:
    due = Operation.objects.open().filter(login__cluster=cluster, due_at__lte=timezone.now()).order_by("created_at")
    for turn in rounds(due.select_related("login__cluster", "login__user"), lambda operation: operation.login_id):
        for operation in turn:
            _attend(operation, is_for_page=False)


def attend_now(operation: Operation) -> None:
    """From a web request. Whatever comes of it, the routine takes over."""
    is_for_the_worker = operation.source_id and not operation.report  # Only it can start a copy between clusters.
    if operation.is_open and not is_for_the_worker:
        _attend(operation, is_for_page=True)
        operation.refresh_from_db()
    if operation.is_open:
        request_run(operation.login.cluster, ROUTINE)


def _attend(operation: Operation, *, is_for_page: bool) -> None:
    row = Operation.objects.filter(pk=operation.pk, state=operation.state, due_at=operation.due_at)
    was_waiting = operation.state == State.WAITING
    if was_waiting and _is_too_late(operation) and not _is_from_backup(operation):
        return _end(operation, row, State.FAILED, _failure(operation, "too_late"))
    if was_waiting and not _has_turn(operation):
        return None
    lease = after(LEASE_SECONDS)
    if not row.update(state=State.RUNNING, due_at=lease, **({"heard_at": timezone.now()} if was_waiting else {})):
        return None  # Another process has it.
    mine = Operation.objects.filter(pk=operation.pk, due_at=lease)
    operation.refresh_from_db(fields=["is_cancelling", "heard_at"])
    try:
        with _shell(operation, is_for_page) as shell:
            report = _exchange(shell, operation, mine, PAGE_WAITS_SECONDS if is_for_page else 0)
    except ClusterError as error:
        return _note_trouble(operation, mine, error, is_unsent=was_waiting and isinstance(error, NotSent))
    return _record(operation, mine, report)


def _has_turn(operation: Operation) -> bool:
    running = operation.login.file_operations.filter(state=State.RUNNING).exclude(kind__in=QUICK)
    return operation.kind in QUICK or running.count() < RUNNING_PER_PERSON


def _is_too_late(operation: Operation) -> bool:
    return operation.created_at < timezone.now() - START_WITHIN


def _is_from_backup(operation: Operation) -> bool:
    """It may have been done or cancelled since the backup was made, so it is followed but never started."""
    return Restore.objects.filter(restored_at__gt=operation.created_at).exists()


def _shell(operation: Operation, is_for_page: bool) -> AbstractContextManager[Shell]:
    shell = shell_of(operation.login)
    return request_shell(operation.login.cluster, shell) if is_for_page else nullcontext(shell)


def _exchange(shell: Shell, operation: Operation, mine: QuerySet[Operation], wait: float) -> dict[str, Any] | None:
    request = {"id": str(operation.pk), "is_cancelling": operation.is_cancelling, "wait": wait}
    request["is_in_spare"] = operation.is_in_spare
    if operation.report or operation.is_in_spare or _is_too_late(operation) or _is_from_backup(operation):
        return _ask(shell, "records.follow", request)
    request |= _work_of(operation)
    report = _start(shell, operation, request)
    # Other login nodes do not see a claim in the spare place, so that start is sent only once.
    if report and not report["is_claimed"] and mine.update(is_in_spare=True):
        return _start(shell, operation, request | {"is_in_spare": True})
    return report


def _start(shell: Shell, operation: Operation, request: dict[str, Any]) -> dict[str, Any] | None:
    if operation.source is None or operation.is_cancelling:
        return _ask(shell, "start.start", request)
    if unclaimed := relays.start(operation.source, operation.login, request):
        return checked(unclaimed)
    with suppress(ClusterError):  # It has started, so this must not count as not sent.
        return _ask(shell, "records.follow", request)
    return None


def _ask(shell: Shell, function: str, request: dict[str, Any]) -> dict[str, Any] | None:
    answer = programs.ask(
        shell, f"files.remote.{function}", {"request": request}, seconds=ANSWER_SECONDS, max_bytes=MAX_REPORT_BYTES
    )
    return checked(answer)


def _work_of(operation: Operation) -> dict[str, Any]:
    work = {name: getattr(operation, name) for name in ("kind", "folder", "names", "if_exists")}
    is_move = operation.kind == Kind.MOVE
    at_risk = operation.place if is_move else operation.place / operation.target_folder
    takes_away = is_move or operation.if_exists == IfExists.REPLACE
    return work | {
        "writers": writers.functions_for(at_risk, operation.options.get("vouched_until", 0)) if takes_away else "",
        "target": operation.target_folder,
        "archive": posixpath.basename(operation.target),
        **operation.options,
    }


def _note_trouble(operation: Operation, mine: QuerySet[Operation], error: ClusterError, *, is_unsent: bool) -> None:
    silence = timezone.now() - operation.heard_at
    if isinstance(error, programs.NoPython) and is_unsent:
        _end(operation, mine, State.FAILED, _failure(operation, "other", str(error)))
    elif silence > UNREACHABLE_FOR:
        _end(operation, mine, State.UNKNOWN, operation.report)
    else:
        waited = (timezone.now() - operation.created_at if is_unsent else silence).total_seconds()
        mine.update(
            state=State.WAITING if is_unsent else State.RUNNING, trouble=str(error), due_at=after(min(waited, 60))
        )


@transaction.atomic
def _record(operation: Operation, mine: QuerySet[Operation], report: dict[str, Any] | None) -> None:
    if not mine.update(trouble=""):
        return None
    if report:
        record_trash(operation, report)
        report = {name: value for name, value in report.items() if name not in ("trashed", "sizes")}
    if report and report["state"] != State.RUNNING:
        return _end(operation, mine, report["state"], report)
    now = timezone.now()
    due_at = after(0.5 if now - operation.created_at < timedelta(minutes=1) else 3)
    if report and report["beat"] != operation.report.get("beat"):
        mine.update(report=report, heard_at=now, due_at=due_at)
    elif operation.trouble:
        mine.update(heard_at=now, due_at=due_at)  # Its silence counts only while the cluster answers.
    elif now - operation.heard_at > SILENT_FOR:
        _end(operation, mine, State.UNKNOWN, operation.report)
    else:
        mine.update(due_at=due_at)
    return None


@transaction.atomic
def _end(operation: Operation, row: QuerySet[Operation], state: str, report: dict[str, Any]) -> None:
    if row.update(state=state, report=report, trouble="", ended_at=timezone.now()):
        operation.taken.update(taken_by=None)


def _failure(operation: Operation, code: str, detail: str = "") -> dict[str, Any]:
    return {"problems": [[code, operation.folder, detail]], "problem_count": 1}
