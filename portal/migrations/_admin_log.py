"""Reads the log that Django's admin kept in version 0.1. The admin is gone, so the table has no model."""

from datetime import UTC, datetime
from typing import NamedTuple

from django.db import connection
from django.utils import timezone

TABLE = "django_admin_log"


class Entry(NamedTuple):
    at: datetime
    actor_id: int
    flag: int
    """1 is an addition, 2 a change and 3 a deletion."""
    model: str
    """Such as accounts.user."""
    row_id: str
    row_name: str
    """Cut to 200 characters."""
    message: str


def entries() -> list[Entry]:
    """Oldest first. An installation that began after 0.1 has none."""
    if TABLE not in connection.introspection.table_names():
        return []
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT action_time, user_id, action_flag, COALESCE(app_label || '.' || model, ''), "
            "COALESCE(object_id, ''), object_repr, change_message FROM django_admin_log "
            "LEFT JOIN django_content_type ON django_content_type.id = content_type_id ORDER BY action_time"
        )
        return [Entry(_aware(at), *rest) for at, *rest in cursor.fetchall()]


def _aware(moment: datetime) -> datetime:
    """SQLite keeps UTC, and does not say so."""
    return moment if timezone.is_aware(moment) else moment.replace(tzinfo=UTC)
