"""Makes the rows of one batch, which is an operation's folder in a trash, agree with what is really in it."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from files.models import Operation, TrashEntry


def record_trash(operation: Operation, report: dict[str, Any]) -> None:
    if not report["batch"]:
        return
    if operation.kind in (Operation.Kind.RESTORE, Operation.Kind.EMPTY):
        _forget_taken(operation, report)
    elif report["trashed"] is not None:
        _add_new(operation, report)


def _add_new(operation: Operation, report: dict[str, Any]) -> None:
    expires_at, sizes = timezone.now() + timedelta(days=operation.login.cluster.trash_days), dict(report["sizes"])
    same = {"login": operation.login, "operation": operation, "expires_at": expires_at}
    TrashEntry.objects.bulk_create(
        [
            TrashEntry(name=name, is_folder=is_folder, size=sizes.get(name), **same)
            for name, is_folder in report["trashed"]
        ],
        update_conflicts=True,
        unique_fields=["operation", "name"],
        update_fields=["size"],
    )


def _forget_taken(operation: Operation, report: dict[str, Any]) -> None:
    """A trash that is not to be seen may be on a disk that is away. Only emptying gives it up."""
    if report["trashed"] is not None or (operation.kind == Operation.Kind.EMPTY and report["state"] == "done"):
        operation.taken.exclude(name__in=[name for name, _is_folder in report["trashed"] or ()]).delete()
