from typing import Any

from django.db.models import QuerySet

from allocations.ledger import days
from allocations.models import Check, CountedUsage, Run, Tally, Usage


def outlived() -> list[QuerySet[Any]]:
    """The rows that are older than the site keeps usage for."""
    first = days.first_kept_day()
    return [
        Run.objects.filter(until__lt=days.bounds(first, first)[0]),
        *(model.objects.filter(is_month__in=[False, True], day__lt=first) for model in (Usage, Tally)),
        Check.objects.filter(day__lt=first),
        CountedUsage.objects.filter(day__lt=first),
    ]
