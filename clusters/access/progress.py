"""Notes how far a login or a grant has come."""

from typing import Any

from django.db import transaction
from django.db.models import Model, QuerySet
from django.utils import timezone

from accounts.models import AuditEvent
from clusters.models import Grant, Login, SavedAssociation


@transaction.atomic
def advance(
    row: Login | Grant, state: str, action: AuditEvent.Action | None = None, detail: str = "", **fields: object
) -> None:
    """Does nothing to a row that an administrator has changed since it was read."""
    changes = {"state": state, "problem": "", "changed_at": timezone.now(), **fields}
    if _stored(row).filter(changed_at=row.changed_at).update(**changes):
        for name, value in changes.items():
            setattr(row, name, value)
        if action:
            AuditEvent.record(None, action, row, detail)


def note_problem(row: Login | Grant | SavedAssociation, problem: object) -> None:
    row.problem = str(problem)
    _stored(row).update(problem=row.problem)


def _stored(row: Model) -> QuerySet[Any]:
    return type(row)._default_manager.filter(pk=row.pk)


@transaction.atomic
def forget(grant: Grant) -> None:
    AuditEvent.record(None, AuditEvent.Action.GRANT_REMOVED, grant)
    grant.delete()
