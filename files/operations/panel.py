"""The operations that stand above a folder: those under way, those that went wrong, and the last if it is fresh."""

import hashlib
from datetime import timedelta
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q
from django.utils import timezone

from clusters.models import Login
from files.models import Operation
from files.operations.words import Summary

MAX_SHOWN = 5
SUCCESS_SHOWN_FOR = timedelta(minutes=5)
FAILURE_SHOWN_FOR = timedelta(days=7)

State = Operation.State


def panel_of(login: Login) -> dict[str, Any]:
    now = timezone.now()
    has_failed = Q(ended_at__gt=now - FAILURE_SHOWN_FOR) & ~Q(state__in=[State.DONE, State.CANCELLED])
    own = Operation.objects.involving(login)
    # Whoever starts another has had this failure above their list. One that was interrupted stays.
    later = own.filter(created_at__gt=OuterRef("ended_at")).exclude(kind=Operation.Kind.EMPTY)  # That may be automatic.
    is_seen = Q(state=State.FAILED) & Exists(later)
    latest = own.exclude(ended_at=None).order_by("-ended_at").values("pk")[:1]
    is_fresh = Q(pk__in=latest, ended_at__gt=now - SUCCESS_SHOWN_FOR)
    wanted = own.filter(Q(ended_at=None) | (has_failed & ~is_seen) | is_fresh, is_dismissed=False)
    counted = wanted.annotate(trashed_count=Count("trashed")).order_by("-created_at")
    operations: list[Any] = sorted(counted, key=lambda operation: operation.state != State.RUNNING)
    still_open = sorted(f"{operation.pk} {operation.trashed_count}" for operation in operations if operation.is_open)
    return {
        "cluster": login.cluster,
        "summaries": [Summary(operation) for operation in operations[:MAX_SHOWN]],
        "more": len(operations[MAX_SHOWN:]),
        "open_digest": hashlib.sha256(str(still_open).encode()).hexdigest()[:12] if still_open else "",
    }
