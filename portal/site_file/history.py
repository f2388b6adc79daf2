"""What the audit log says was decided in the portal, for a key that no remembered load has set.

That is every key after an upgrade from version 0.1. Its events have no ids and no old values, so they are read as text.
"""

import re
from typing import Any

from django.db import models
from django.db.models import Q, QuerySet

from accounts.models import AuditEvent, Project, Site, User
from accounts.models.audit import id_of
from clusters.models import Cluster

Action = AuditEvent.Action

HOST_KEYS = ("host_keys", "jump_host_keys")
ON_CONNECTION_PAGE = (
    *("name", "host", "port", "operator", "identity", "default_account", "is_read_only", "helper"),
    *("jump_host", "jump_port", "jump_user", *HOST_KEYS),
)
SET_BY_ACTION = {"is_supervisor": Action.PROFESSOR_LISTED, "username": Action.LOGIN_CHANGED}


def was_decided(row: models.Model, key: str, stored: Any, wanted: Any) -> bool:
    """Whether to set `wanted` would reverse a decision."""
    if any(old == wanted for old, _new in _changes_of(row, key)):
        return True
    if isinstance(row, Cluster):
        return _cluster_was_edited(row, key)
    if isinstance(row, Project):
        return _project_was_saved(row)
    if isinstance(row, User) and _released(SET_BY_ACTION.get(key, "")).filter(people__person=row).exists():
        return True
    setting = re.compile(rf"(^|; ){key}: {re.escape(str(stored))}($|; |, by add_admin)")
    return any(setting.search(event.detail) for event in _released_edits(row))


def coordinator_was_decided(project: Project, person_id: str) -> bool:
    named_or_removed = _decisions(project).filter(people__person=int(person_id))
    return named_or_removed.exists() or _project_was_saved(project)


def partition_was_decided(project: Project, place: str) -> bool:
    moved = (set(old or []) ^ set(new or []) for old, new in _changes_of(project, "partitions"))
    return any(label.startswith(f"{place} (") for labels in moved for label in labels) or _project_was_saved(project)


def account_was_decided(project: Project, place: str) -> bool:
    return any(place in set(old or []) ^ set(new or []) for old, new in _changes_of(project, "accounts"))


def parent_was_decided(project: Project, _key: str) -> bool:
    return any(old or new for old, new in _changes_of(project, "parent"))


def entry_was_decided(model: type[models.Model], cluster: Cluster, name: str) -> bool:
    """Whether staff added, edited, renamed or deleted the size, snippet or template of this name."""
    own = model._default_manager.filter(cluster=cluster)
    ids = {id_of(row) for row in own.only("pk")}
    events = AuditEvent.objects.filter(subject_id__startswith=f"{model._meta.label_lower}:")
    for event in events.exclude(action=Action.SITE_LOADED):
        names = [event.subject, *event.changes.get("slug", []), *event.changes.get("name", [])]
        if name in names and (event.subject_id in ids or cluster.slug in event.changes.get("cluster", [])):
            return True
    return False


def was_edited(row: models.Model) -> bool:
    return _decisions(row).exists() or _released_edits(row).exists()


def earlier_values(model: type[models.Model], key: str) -> dict[str, str]:
    """The ids of rows, by the values that their `key` had before someone changed it."""
    events = AuditEvent.objects.filter(subject_id__startswith=f"{model._meta.label_lower}:", changes__has_key=key)
    return {old: event.subject_id.partition(":")[2] for event in events.reverse() if (old := event.changes[key][0])}


def readdressed_in_release(username: str, name: str) -> User | None:
    """That version did not keep the old address, so the person is known by the file's other keys."""
    edits = _released(Action.RECORD_EDITED).filter(detail__regex=r"(^|; )email: ")
    readdressed = User.objects.filter(Q(pk__in=edits.values("people__person")) | Q(name__in=edits.values("subject")))
    namesakes = list(readdressed.filter(name=name)[:2])
    return readdressed.filter(username__iexact=username).first() or (namesakes[0] if len(namesakes) == 1 else None)


def _decisions(row: models.Model) -> QuerySet[AuditEvent]:
    return AuditEvent.objects.filter(subject_id=id_of(row)).exclude(action=Action.SITE_LOADED)


def _changes_of(row: models.Model, key: str) -> list[list[Any]]:
    return [event.changes[key] for event in _decisions(row).filter(changes__has_key=key)]


def _released(*actions: str) -> QuerySet[AuditEvent]:
    return AuditEvent.objects.filter(subject_id="", action__in=actions)


def _released_edits(row: models.Model) -> QuerySet[AuditEvent]:
    edits = _released(Action.RECORD_EDITED)
    if isinstance(row, Site):  # Its subject is in the editor's language, and no other row has its keys.
        return edits
    if isinstance(row, User):
        return edits.filter(Q(people__person=row) | Q(people=None, subject=str(row)))
    return edits.filter(subject=str(row))


def _project_was_saved(project: Project) -> bool:
    return _released(Action.PROJECT_SAVED).filter(subject__in=project.slugs).exists()


def _cluster_was_edited(cluster: Cluster, key: str) -> bool:
    if key not in ON_CONNECTION_PAGE:
        return False
    actions = [Action.CLUSTER_SAVED, Action.HOST_KEY_PINNED] if key in HOST_KEYS else [Action.CLUSTER_SAVED]
    return _released(*actions).filter(subject=cluster.slug).exists()
