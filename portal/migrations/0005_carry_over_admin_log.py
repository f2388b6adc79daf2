"""Moves into the audit log what only the log of Django's admin knew.

Version 0.1 audited what was added and changed in the admin, but not what was deleted.
"""

from datetime import timedelta
from typing import Any

from django.db import migrations

from portal.migrations import _admin_log

ACTIONS = {1: "record.added", 2: "record.edited", 3: "record.deleted"}
SAME_MOMENT = timedelta(seconds=5)


def is_audited(entry: _admin_log.Entry, events: Any) -> bool:
    """Version 0.1 called an addition an edit."""
    actions = ["record.deleted"] if ACTIONS[entry.flag] == "record.deleted" else ["record.added", "record.edited"]
    near = events.filter(
        actor=entry.actor_id, action__in=actions, at__range=(entry.at - SAME_MOMENT, entry.at + SAME_MOMENT)
    )
    return any(
        event.subject_id == id_of(entry) if event.subject_id else event.subject[:200] == entry.row_name
        for event in near
    )


def id_of(entry: _admin_log.Entry) -> str:
    return f"{entry.model}:{entry.row_id}" if entry.model else ""


def carry_over(apps: Any, schema_editor: Any) -> None:
    events, filed, users = (
        apps.get_model("accounts", name).objects for name in ("AuditEvent", "AuditedPerson", "User")
    )
    for entry in [entry for entry in _admin_log.entries() if not is_audited(entry, events)]:
        event = events.create(
            at=entry.at,
            actor_id=entry.actor_id,
            action=ACTIONS[entry.flag],
            subject=entry.row_name,
            subject_id=id_of(entry),
            detail=f"From the log of Django's admin. {entry.message}".strip(),
        )
        if entry.model == "accounts.user" and users.filter(pk=entry.row_id).exists():
            filed.create(event=event, person_id=entry.row_id)


class Migration(migrations.Migration):
    dependencies = [("portal", "0004_health")]
    operations = [migrations.RunPython(carry_over, migrations.RunPython.noop)]
