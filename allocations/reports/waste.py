"""What runs held and did not use. Only runs that were measured count, so what is unknown never looks like 0%."""

from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

from django.db.models import Q, Sum

from accounts.models import Project, User
from allocations.ledger.charging import RESOURCES
from allocations.reports.report import HOUR, MIB_IN_A_GIB, Group, Report
from allocations.reports.totals import link_to, names_of

PAIRS = [f"{resource}_{part}" for resource in RESOURCES for part in ("measured", "used")]
SUMS = {f"all_{name}": Sum(name) for name in (*PAIRS, "core_seconds", "gpu_seconds", "unknown_gpu_seconds")}
GROUPINGS = ("person", "project", "supervisor", "account")
# The CSV's and the API's names.
FIGURES = {
    "idle_core_hours": "cores.lost_hours",
    "cpu_percent": "cores.percent",
    "idle_gpu_hours": "gpus.lost_hours",
    "gpu_percent": "gpus.percent",
    "unused_gib_hours": "memory.lost_hours",
    "memory_percent": "memory.percent",
    "time_percent": "time.percent",
    "measured_percent": "measured_percent",
}


@dataclass(frozen=True)
class Share:
    """Of one resource."""

    measured: int
    used: int
    per_hour: int = HOUR
    was_held: bool = True

    @property
    def percent(self) -> float | None:
        return 100 * self.used / self.measured if self.measured else None

    @property
    def lost_hours(self) -> float | None:
        return (self.measured - self.used) / self.per_hour if self.measured else None


@dataclass(frozen=True)
class Waste:
    cores: Share
    gpus: Share
    memory: Share
    time: Share
    measured_percent: float | None
    """Of its core-hours."""
    group: str = ""
    group_id: int | None = None
    link: str = ""

    @classmethod
    def of(cls, sums: Group) -> "Waste":
        pairs = {name: (sums[f"all_{name}_measured"], sums[f"all_{name}_used"]) for name in RESOURCES}
        held, had_gpus = sums["all_core_seconds"], sums["all_gpu_seconds"] or sums["all_unknown_gpu_seconds"]
        return cls(
            cores=Share(*pairs["cores"]),
            gpus=Share(*pairs["gpus"], was_held=bool(had_gpus or pairs["gpus"][0])),
            memory=Share(*pairs["memory"], per_hour=HOUR * MIB_IN_A_GIB),
            time=Share(*pairs["time"]),
            # A run is measured on the day of its end, with the time that it held before these days.
            measured_percent=min(100 * pairs["cores"][0] / held, 100) if held else None,
            group_id=sums.get("one"),
        )

    @cached_property
    def figures(self) -> dict[str, float | None]:
        return {name: attrgetter(path)(self) for name, path in FIGURES.items()}


def answerable_for(reader: User) -> Q:
    """Waste names people, so it is not for whoever only lends them machines."""
    if reader.is_staff:
        return Q()
    return Q(user=reader) | Q(supervisor=reader) | Q(project__in=Project.objects.coordinated_by(reader))


@dataclass(frozen=True)
class WasteTable:
    report: Report

    @classmethod
    def of(cls, report: Report) -> "WasteTable":
        return cls(replace(report, among=answerable_for(report.reader) & (report.among or Q())))

    @cached_property
    def groups(self) -> list[Group]:
        return [group for group in self.report.groups(SUMS) if any(group[name] for name in SUMS)]

    @cached_property
    def whole(self) -> Waste:
        return Waste.of({name: sum(group[name] for group in self.groups) for name in SUMS})

    def ranked(self, sort: str = "") -> list[Group]:
        """By the hours lost, of cores unless `sort` names another resource. Unknown comes last either way."""
        resource = sort.removeprefix("-") if sort.removeprefix("-") in RESOURCES else "cores"
        sign = 1 if sort == resource else -1

        def rank(group: Group) -> tuple[bool, int]:
            measured = group[f"all_{resource}_measured"]
            return not measured, sign * (measured - group[f"all_{resource}_used"])

        return sorted(self.groups, key=rank)

    def written(self, groups: list[Group]) -> list[Waste]:
        return [
            replace(Waste.of(group), group=name, link=f"{link_to(self.report, group)}&sort=-idle")
            for name, group in zip(names_of(self.report, groups), groups, strict=True)
        ]
