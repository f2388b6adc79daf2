"""What to ask for next time, from how a job ended and what it used."""

import math
from dataclasses import dataclass
from typing import Any

from clusters.schedulers.scripts import insert_lines
from clusters.schedulers.values import JobKind, JobState
from jobs.composer.composition import MEMORY_FIELDS, Composer
from jobs.models import FAILED_STATES, Job

MARGIN = 1.25
TIME_MARGIN = 1.5
# A shorter run is mostly start-up, and is over before the scheduler has sampled it.
MEANINGFUL_SECONDS = 60
MORE, FITTED, FAILED = "more", "fitted", "failed"


@dataclass(frozen=True)
class Use:
    """Of a job, or of whichever of its members used the most."""

    seconds: int
    time_limit: int | None
    busy_cores: float | None
    cpus: int
    peak_memory_mib: int
    memory_mib: int
    nodes: int

    @property
    def suggestion(self) -> dict[str, int]:
        if self.seconds < MEANINGFUL_SECONDS:
            return {}
        fitted = {"time_seconds": math.ceil(self.seconds * TIME_MARGIN / 300) * 300}
        if self.busy_cores is not None:
            fitted["cpus"] = min(max(math.ceil(self.busy_cores * MARGIN), 1), self.cpus)
        if self.peak_memory_mib:
            fitted["memory_mib"] = math.ceil(self.peak_memory_mib * MARGIN / 256) * 256
        return fitted


def use_of(job: Job, members: list[Job]) -> Use | None:
    parts = [part for part in members or [job] if part.started_at and part.ended_at and part.kind != JobKind.COMPONENT]
    if not (job.is_final and parts):
        return None
    busy = [part.cpu_seconds / max(part.seconds_used or 0, 1) for part in parts if part.cpu_seconds is not None]
    return Use(
        seconds=max(part.seconds_used or 0 for part in parts),
        time_limit=parts[0].time_limit,
        busy_cores=max(busy, default=None),
        cpus=parts[0].cpus or 1,
        peak_memory_mib=max(part.peak_memory_mib or 0 for part in parts),
        memory_mib=parts[0].memory_mib,
        nodes=parts[0].nodes or 1,
    )


def failed_indices(members: list[Job]) -> list[int]:
    return [int(part.member) for part in members if part.kind == JobKind.TASK and part.state in FAILED_STATES]


def adjusted(composer: Composer, script: str, job: Job, how: str) -> str:
    members = job.members()
    if how == FAILED and (indices := failed_indices(members)):
        return _only(composer, script, indices)
    if not (use := use_of(job, members)):
        return script
    wanted: dict[str, int] = {}
    if how == MORE and job.state == JobState.TIMEOUT:
        wanted = {"time_seconds": 2 * (use.time_limit or use.seconds)}
    elif how == MORE:
        wanted = {"memory_mib": 2 * max(use.memory_mib, use.peak_memory_mib)}
    elif how == FITTED:
        wanted = use.suggestion
    return composer.set_fields(script, 0, _as_fields(composer, script, wanted, use))


def _as_fields(composer: Composer, script: str, wanted: dict[str, int], use: Use) -> dict[str, Any]:
    """The cores of a job with several tasks are the program's business, and stay."""
    first, *others = composer.bench.read(script).components
    fields: dict[str, Any] = {}
    if seconds := wanted.get("time_seconds"):
        offer = composer.bench.offer_for(first)
        fields["time_seconds"] = min(seconds, (offer and offer.partition.max_seconds) or seconds)
    if wanted.get("memory_mib") and not others:
        fields |= {name: None for name in MEMORY_FIELDS if getattr(first, name) is not None}
        fields["memory_mib"] = math.ceil(wanted["memory_mib"] / use.nodes)
    if "cpus" in wanted and not others:
        fields |= {
            name: wanted["cpus"] for name in ("cpus_per_task", "cpus_per_node") if getattr(first, name) == use.cpus
        }
    return fields


def _only(composer: Composer, script: str, indices: list[int]) -> str:
    bench = composer.bench
    first = bench.read(script).components[0]
    throttle = "".join((first.array or "").partition("%")[1:])
    if bench.dialect.name != "pbs":
        return composer.set_fields(script, 0, {"array": ",".join(map(str, indices)) + throttle})
    # PBS has only ranges, so the members in between leave at once, and must not write over their earlier output.
    own_files = {
        name: None for name in ("stdout", "stderr") if bench.dialect.index_in_path in (getattr(first, name) or "")
    }
    script = composer.set_fields(
        script, 0, {"array": f"{indices[0]}-{max(indices[-1], indices[0] + 1)}{throttle}", **own_files}
    )
    guard = f"case $PBS_ARRAY_INDEX in {'|'.join(map(str, indices))}) ;; *) exit 0 ;; esac  # Only those that failed.\n"
    return insert_lines(script, bench.read(script).header_end, guard)
