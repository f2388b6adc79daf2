from collections import defaultdict
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from clusters.models import Cluster, Login
from clusters.routines import request_run
from files.models import Operation, TrashEntry
from files.operations import following

RETRY_AFTER = timedelta(days=1)

Kind = Operation.Kind


def restore(entries: QuerySet[TrashEntry]) -> list[Operation]:
    """Each to where it was. If that name has been taken since, it gets a number."""
    return _begin(_take(entries, Kind.RESTORE))


def empty(entries: QuerySet[TrashEntry]) -> list[Operation]:
    return _begin(_take(entries, Kind.EMPTY))


@transaction.atomic
def empty_expired(cluster: Cluster) -> None:
    """What cannot be removed is tried again each day. The portal never logs in to a closed account."""
    now = timezone.now()
    logins = cluster.logins.filter(state=Login.State.READY, user__is_active=True)
    for operation in _take(TrashEntry.objects.filter(login__in=logins, expires_at__lte=now), Kind.EMPTY, is_quiet=True):
        operation.taken.update(expires_at=now + RETRY_AFTER)


@transaction.atomic
def _take(entries: QuerySet[TrashEntry], kind: str, *, is_quiet: bool = False) -> list[Operation]:
    """One operation for each batch."""
    batches = defaultdict(list)
    for entry in entries.filter(taken_by=None).select_for_update(of=["self"]).select_related("operation"):
        batches[entry.operation].append(entry)
    operations = []
    for deletion, taken in batches.items():
        operation = Operation.objects.create(
            login_id=deletion.login_id,
            kind=kind,
            home=deletion.home,
            folder=deletion.report["batch"],
            names=[entry.name for entry in taken],
            target=(deletion.target_folder or deletion.folder) if kind == Kind.RESTORE else "",
            if_exists=Operation.IfExists.KEEP_BOTH,
            is_dismissed=is_quiet,
        )
        TrashEntry.objects.filter(pk__in=[entry.pk for entry in taken]).update(taken_by=operation)
        operations.append(operation)
    return operations


def _begin(operations: list[Operation]) -> list[Operation]:
    """A request waits for the first alone, since there may be hundreds."""
    for operation in operations[:1]:
        following.attend_now(operation)
    if len(operations) > 1:
        request_run(operations[0].login.cluster, following.ROUTINE)
    return operations
