"""Puts runs in a ledger as an import would, without a scheduler."""

import time
from itertools import count

from django.conf import settings
from django.db.models import Sum

from allocations.ledger.storing import Book
from allocations.models import Ledger, Usage
from clusters.schedulers.accounting import RunRecord

HOUR = 3600
_ids = count(1000)


def record(started=None, seconds=HOUR, **fields):
    """By default one of the student's on 4 cores, which has just completed."""
    started = int(time.time()) - seconds if started is None else int(started)
    usual = {"scheduler_id": str(next(_ids)), "owner": "student", "account": "general", "partition": "batch"}
    usual |= {"name": "sample", "state": "completed", "ended": started + seconds, "time_limit": None}
    usual |= {"nodes": 1, "node_list": "cn01", "cpus": 4, "memory_mib": 1024, "gpus": 0}
    return RunRecord(**usual | {"started": started, "submitted": started, "eligible": started} | fields)


def book_of(cluster, now=None):
    now = int(now or time.time())
    read = {"read_from": 0, "read_until": now, "has_whole_past": True, "time_zone": settings.TIME_ZONE}
    return Book(Ledger.objects.get_or_create(cluster=cluster, defaults={"basis": "records", **read})[0], now)


def enter(cluster, *records, now=None):
    book_of(cluster, now).enter(records)


def total(field="core_seconds", **filters):
    """The days and the months must agree."""
    by_day, by_month = (
        Usage.objects.filter(is_month=is_month, **filters).aggregate(all=Sum(field))["all"] or 0
        for is_month in (False, True)
    )
    assert by_day == by_month
    return by_day


def by_day(field="core_seconds"):
    sums = Usage.objects.filter(is_month=False).values_list("day").annotate(Sum(field)).order_by("day")
    return {day.isoformat(): amount for day, amount in sums if amount}
