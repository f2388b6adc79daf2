"""Version 0.1 kept only daily sums. The upgrade carried them into the rollups, and they give way to the runs."""

from datetime import date

from django.db.models import Sum

from allocations.ledger import days
from allocations.ledger.charging import Charges
from allocations.models import Consumer, CountedUsage, Ledger, Usage

KEY = ("day", "consumer__user", "consumer__partition")


def give_way(ledger: Ledger, since: date) -> None:
    """After the day of the oldest record, the scheduler is right. Until then, what it has forgotten stays."""
    carriers = Consumer.objects.filter(cluster=ledger.cluster_id, is_carried=True)
    standing = Usage.objects.by_day(since, days.LATEST).filter(consumer__in=carriers)
    standing = standing.exclude(core_seconds=0, gpu_seconds=0)
    if not (rows := list(standing.values_list("consumer", "core_seconds", "gpu_seconds", *KEY))):
        return
    last = max(row[3] for row in rows)
    if ledger.first_end:
        last = min(last, days.day_of(ledger.first_end))
    in_ledger = Usage.objects.by_day(since, last).filter(
        consumer__cluster=ledger.cluster_id, consumer__is_carried=False
    )
    known = {row[:3]: row[3:] for row in in_ledger.values_list(*KEY).annotate(Sum("core_seconds"), Sum("gpu_seconds"))}
    of_release = CountedUsage.objects.filter(cluster=ledger.cluster_id, day__range=(since, last))
    counted = {
        row[:3]: row[3:] for row in of_release.values_list("day", "user", "partition", "core_seconds", "gpu_seconds")
    }
    charges = Charges({})
    for consumer, cores, gpus, day, user, partition in rows:
        pairs = zip(*(sums.get((day, user, partition), (0, 0)) for sums in (counted, known)), strict=True)
        cores_left, gpus_left = (max(old - new, 0) for old, new in pairs)
        charges.add_held(day, consumer, cores_left - cores, gpus_left - gpus)
    charges.save()
