"""Each worker process notes that it runs. It does so from a thread of its own, so this needs neither beat nor Redis."""

import threading
from contextlib import closing, suppress
from datetime import datetime, timedelta
from typing import Any

from celery.signals import worker_ready, worker_shutdown
from django.db import DatabaseError, connection
from django.utils import timezone

from portal.models import Worker

FORGOTTEN_AFTER = timedelta(days=1)

_stopping = threading.Event()


def report(name: str, started_at: datetime) -> None:
    Worker(name=name, started_at=started_at, seen_at=timezone.now()).save()


def forget_gone() -> None:
    Worker.objects.filter(seen_at__lt=timezone.now() - FORGOTTEN_AFTER).delete()


@worker_ready.connect
def _start_reporting(sender: Any, **kwargs: Any) -> None:
    threading.Thread(target=_keep_reporting, args=[_name_of(sender)], daemon=True).start()


@worker_shutdown.connect
def _sign_off(sender: Any, **kwargs: Any) -> None:
    _stopping.set()
    with suppress(DatabaseError):
        Worker.objects.filter(name=_name_of(sender)).delete()


def _keep_reporting(name: str) -> None:
    started_at = timezone.now()
    while not _stopping.is_set():
        with suppress(DatabaseError), closing(connection):
            report(name, started_at)
        _stopping.wait(Worker.REPORT_SECONDS)


def _name_of(worker: Any) -> str:
    return str(worker.hostname).removeprefix("celery@")
