"""How runs ended, and what each kind of ending cost."""

from dataclasses import dataclass
from datetime import date

from django.db.models import Sum

from allocations.models import Tally
from allocations.models.ledger import RUN_STATES
from clusters.models import Cluster


@dataclass(frozen=True)
class Outcome:
    state: str
    runs: int
    core_hours: float
    percent: float
    """Of all runs."""

    @property
    def core_seconds(self) -> int:
        return round(self.core_hours * 3600)

    @property
    def state_words(self) -> str:
        return str(RUN_STATES[self.state])


def outcomes(cluster: Cluster, start: date, end: date) -> list[Outcome]:
    rows = Tally.objects.covering(start, end).filter(cluster=cluster).values_list("state")
    sums = list(rows.annotate(ended=Sum("runs"), seconds=Sum("core_seconds")).filter(ended__gt=0).order_by("-ended"))
    total = sum(runs for _state, runs, _seconds in sums)
    return [Outcome(state, runs, seconds / 3600, 100 * runs / total) for state, runs, seconds in sums]
