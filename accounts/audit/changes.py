"""A row's values before and after a change, in the form that the audit log keeps."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from typing import Any

from django.db import models, transaction

from accounts.models import AuditEvent, User
from accounts.models.audit import Changes, name_of

EMPTY: tuple[object, ...] = (None, "", [], {})
# Secrets, and what the portal notes for itself although a form could hold it.
NEVER_KEPT = {"password", "digest", "recovery_digests", "totp_step", "last_login", "warned_days", "digest_sent_on"}


def stored_values(row: models.Model, names: Iterable[str] | None = None) -> dict[str, Any]:
    """As the database has them, since a form has already written into its instance. Empty for an unsaved row."""
    stored = _rows_like(row).filter(pk=row.pk).first() if row.pk is not None else None
    if stored is None:
        return {}
    if names is None:
        names = [field.name for field in row._meta.fields if field.editable and not field.primary_key]
    own = {field.name for field in row._meta.fields} - NEVER_KEPT
    kept = (name for name in names if name in own and not name.startswith("encrypted_"))
    return {name: plain(getattr(stored, name)) for name in kept}


def _rows_like(row: models.Model) -> "models.Manager[Any]":
    """Not by `type`, since a request's user is a lazy stand-in."""
    return row._meta.model._default_manager


def plain(value: Any) -> Any:
    """As JSON can hold it."""
    if isinstance(value, models.Model):
        return name_of(value)
    if isinstance(value, date):
        return value.isoformat()
    return value


def difference(before: Mapping[str, Any], after: Mapping[str, Any]) -> Changes:
    pairs = {name: (before.get(name), after.get(name)) for name in {**before, **after}}
    return {name: (old, new) for name, (old, new) in pairs.items() if old != new and not _are_empty(old, new)}


def _are_empty(old: Any, new: Any) -> bool:
    """An unticked box is not worth a line in the record of a new or deleted row."""
    return all(value is False or value in EMPTY for value in (old, new))


@contextmanager
def audited(
    actor: User | None, action: AuditEvent.Action, row: models.Model, names: Iterable[str] | None = None
) -> Iterator[None]:
    """Records what the block changes in the row, if anything."""
    with transaction.atomic():
        list(_rows_like(row).filter(pk=row.pk).select_for_update().values("pk"))
        before = stored_values(row, names)
        yield
        if changes := difference(before, stored_values(row, names)):
            AuditEvent.record(actor, action, row, changes=changes)


@transaction.atomic
def record_deletion(actor: User | None, row: models.Model, detail: str = "") -> None:
    """Call it first, while the row still has its id."""
    changes = difference(stored_values(row), {})
    AuditEvent.record(actor, AuditEvent.Action.RECORD_DELETED, row, detail, changes=changes)
