from dataclasses import dataclass
from functools import cached_property

from allocations.reports.outcomes import Outcome, outcomes
from allocations.reports.report import Report
from allocations.reports.utilisation import Load, Utilisation
from allocations.reports.waiting import Wait, waits
from clusters.models import Cluster


@dataclass(frozen=True)
class Overview:
    """What staff are shown of one cluster, for a report's days."""

    cluster: Cluster
    report: Report

    @classmethod
    def each_in(cls, report: Report) -> list["Overview"]:
        clusters = [report.cluster] if report.cluster else Cluster.objects.filter(ledger__isnull=False)
        return [cls(cluster, report) for cluster in clusters]

    @cached_property
    def utilisation(self) -> Utilisation:
        return Utilisation(self.cluster, self.report.start, self.report.end)

    @property
    def loads(self) -> list[Load]:
        return self.utilisation.loads

    @cached_property
    def waits(self) -> list[Wait]:
        return waits(self.cluster, self.report.start, self.report.end)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return outcomes(self.cluster, self.report.start, self.report.end)
