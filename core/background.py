"""The database is the record of work to do; a Celery message only makes it start sooner."""

import logging
import threading
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from celery import current_app
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from kombu.exceptions import OperationalError

from core.turns import Turns

logger = logging.getLogger(__name__)

# Beat finds the same work again every second, so an old message is worth nothing.
MESSAGE_EXPIRES_SECONDS = 10


class _Unsent(threading.local):
    def __init__(self) -> None:
        self.messages: set[tuple[object, ...]] = set()


_unsent = _Unsent()


def enqueue_on_commit(task: str, *args: object) -> None:
    """Run a task once the current transaction commits. If Redis is down, beat's sweep does it later.

    However often a transaction asks, one message goes: hundreds would stand before everyone else's in Celery's queue.
    """

    def send() -> None:
        if (task, args) not in _unsent.messages:
            return
        _unsent.messages.remove((task, args))
        try:
            current_app.send_task(task, args, retry=False, expires=MESSAGE_EXPIRES_SECONDS)
        except OperationalError as error:
            logger.warning("Could not reach Redis to start %s: %s", task, error)

    _unsent.messages.add((task, args))
    transaction.on_commit(send)


def send_each_due(outbox: QuerySet[Any], send: Callable[[Any], None], turns: Turns, lease: float) -> None:
    """Leases each row for `lease` seconds, by its `due_at` and `attempts`."""

    def lease_and_send(row: Any) -> None:
        if outbox.filter(pk=row.pk, due_at=row.due_at).update(due_at=after(lease), attempts=F("attempts") + 1):
            send(row)

    turns.serve(lambda: outbox.filter(due_at__lte=timezone.now()), lease_and_send)


def after(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)


def next_try(failures: int, *, at_most: float) -> datetime:
    return after(min(2 ** min(failures, 20), at_most))
