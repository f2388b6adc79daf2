"""What to ask for next time, from how a job ended and what it used."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from django.dispatch import Signal
from django.utils.translation import gettext as _

from clusters.models import Login
from clusters.schedulers.scripts import Component, Flavour
from clusters.schedulers.values import JobKind, JobState
from jobs.composer.composition import MEMORY_FIELDS, Composer
from jobs.composer.next_run import review
from jobs.models import Job

MARGIN = 1.25
TIME_MARGIN = 1.5
# A shorter run is mostly start-up, and is over before the scheduler has sampled it.
MEANINGFUL_SECONDS = 60
RAN_OUT = (JobState.TIMEOUT, JobState.OUT_OF_MEMORY)
CORE_FIELDS = ("cpus_per_task", "cpus_per_node")

recalling = Signal()
"""Asks what `login`'s earlier runs of `work` used. Whoever keeps that record answers with a Use, or with None."""


class Work(NamedTuple):
    """Runs that agree in these are taken to do the same thing."""

    name: str
    nodes: int
    cpus: int
    gpus: int


@dataclass(frozen=True)
class Use:
    """Of a job, or of whichever of its tasks used the most."""

    seconds: int
    time_limit: int | None
    busy_cores: float | None
    cpus: int
    peak_memory_mib: int
    memory_mib: int
    nodes: int
    is_whole: bool
    """Every task completed in one run. One that was stopped, or went on from a checkpoint, needed more than it used."""
    is_sampled: bool
    """The scheduler measured every task that ran long enough for that."""
    is_one_program: bool
    """Its cores are all one program's, so that asking for fewer starts no fewer programs."""
    runs: int = 1
    """How many runs these are the largest figures of."""

    def covering(self, earlier: "Use") -> "Use":
        """So that one light run does not set the size of all."""
        return replace(
            self,
            seconds=max(self.seconds, earlier.seconds),
            busy_cores=self.busy_cores and max(self.busy_cores, earlier.busy_cores or 0),
            peak_memory_mib=self.peak_memory_mib and max(self.peak_memory_mib, earlier.peak_memory_mib),
            runs=earlier.runs,
        )

    @property
    def suggestion(self) -> dict[str, int]:
        """Memory is for each node. What cannot be known is left out."""
        if self.seconds < MEANINGFUL_SECONDS or not self.is_whole:
            return {}
        fitted = {"time_seconds": math.ceil(self.seconds * TIME_MARGIN / 300) * 300}
        if not (self.is_sampled and self.peak_memory_mib):
            return fitted  # Nor fewer cores, which would often bring less memory with them.
        # Only the sum over all nodes is known, and one node may have used nearly all of it.
        memory = math.ceil(self.peak_memory_mib * MARGIN / 256) * 256
        if self.nodes == 1 or memory < self.memory_mib / self.nodes:
            fitted["memory_mib"] = memory
        if self.is_one_program and self.busy_cores:
            fitted["cpus"] = self._cores_to_end_within(fitted["time_seconds"], self.busy_cores)
        return fitted

    def _cores_to_end_within(self, seconds: int, busy: float) -> int:
        """The average may hide a burst on every core, which takes longer on fewer."""
        work, idle = busy * self.seconds, self.seconds * max(1 - busy / self.cpus, 0)
        return min(math.ceil(max(busy * MARGIN, work / (seconds - idle))), self.cpus)


def use_of(job: Job, members: list[Job]) -> Use | None:
    parts = [part for part in members or [job] if part.started_at and part.ended_at and part.kind != JobKind.COMPONENT]
    if not (job.is_final and parts):
        return None
    busy = [part.cpu_seconds / max(part.seconds_used or 0, 1) for part in parts if part.cpu_seconds is not None]
    cpus, nodes = max(part.cpus or 1 for part in parts), max(part.nodes or 1 for part in parts)
    return Use(
        seconds=max(part.seconds_used or 0 for part in parts),
        time_limit=parts[0].time_limit,
        busy_cores=max(busy, default=None),
        cpus=cpus,
        peak_memory_mib=max(part.peak_memory_mib or 0 for part in parts),
        memory_mib=parts[0].memory_mib,
        nodes=nodes,
        is_whole=all(part.state == JobState.COMPLETED and not part.restarts for part in members or [job]),
        is_sampled=all(part.peak_memory_mib for part in parts if (part.seconds_used or 0) >= MEANINGFUL_SECONDS),
        is_one_program=nodes == 1 and _is_one_program(job, cpus),
    )


def needs_of(job: Job, members: list[Job]) -> Use | None:
    """What the job used, or what its earlier runs did if that is more."""
    if not ((use := use_of(job, members)) and use.suggestion):
        return use
    earlier = recalled(job.login, Work(job.name, use.nodes, use.cpus, next(iter(members), job).gpus or 0))
    return use.covering(earlier) if earlier else use


def recalled(login: Login, work: Work) -> Use | None:
    answers: list[object] = [answer for _receiver, answer in recalling.send(Use, login=login, work=work)]
    return next((answer for answer in answers if isinstance(answer, Use)), None)


def _is_one_program(job: Job, cpus: int) -> bool:
    if not job.from_portal:
        return False
    return is_one_program(job.cluster.dialect.read(job.submission.script, Flavour()).components[0], cpus)


def is_one_program(asked: Component, cpus: int) -> bool:
    return (asked.tasks_per_node or 1) == 1 and cpus in (getattr(asked, name) for name in CORE_FIELDS)


def fitted(composer: Composer, script: str, use: Use, wanted: dict[str, int]) -> str:
    """`wanted` is its suggestion, or a part of that."""
    components = composer.context.read(script).components
    if "time_seconds" in wanted:
        # The partition's limit may have been lowered since, or lifted for this job.
        seconds = max(composer.context.time_allowed(components[0], wanted["time_seconds"]), use.seconds)
        script = composer.set_fields(script, 0, {"time_seconds": seconds})
    for index, asked in enumerate(components):
        fields = _memory_fields(asked, wanted["memory_mib"], use.cpus, use.nodes) if "memory_mib" in wanted else {}
        if "cpus" in wanted:
            fields |= {name: wanted["cpus"] for name in CORE_FIELDS if getattr(asked, name) == use.cpus}
        script = composer.set_fields(script, index, fields)
    return script


def with_more(composer: Composer, script: str, starved: list[Job]) -> str:
    """Twice the time or the memory, or both, for the jobs, tasks or components that ran out of it."""
    if timed_out := [part for part in starved if part.state == JobState.TIMEOUT]:
        script = _with_more_time(composer, script, max(part.time_limit or part.seconds_used or 0 for part in timed_out))
    if short := [part for part in starved if part.state == JobState.OUT_OF_MEMORY]:
        for index in range(len(composer.context.read(script).components)):
            own = [part for part in short if part.kind != JobKind.COMPONENT or part.member == str(index)]
            script = _with_more_memory(composer, script, index, own) if own else script
    return script


def _with_more_time(composer: Composer, script: str, had: int) -> str:
    components = composer.context.read(script).components
    seconds = min(composer.context.time_allowed(asked, 2 * had) for asked in components)
    if seconds <= had:
        return _doubting(script, _("The time limit is unchanged, as the partition allows no more."))
    for index in range(len(components)):
        if composer.context.read(script).components[index].time_seconds != seconds:
            script = composer.set_fields(script, index, {"time_seconds": seconds})
    return script


def _with_more_memory(composer: Composer, script: str, index: int, parts: list[Job]) -> str:
    asked, nodes = composer.context.read(script).components[index], min(part.nodes or 1 for part in parts)
    had, used = max(part.memory_mib for part in parts), max(part.peak_memory_mib or 0 for part in parts)
    # Where the limit is checked only now and then, a job can get far past it.
    factor = 2 * max(used / had, 1) if had else 2
    own = {name: math.ceil(amount * factor) for name in MEMORY_FIELDS if (amount := getattr(asked, name))}
    # Nodes may differ, and so only the script's own unit gives each of them more.
    if nodes > 1 and own:
        return composer.set_fields(script, index, own)
    amount = max(own.get("memory_mib", 0), math.ceil(2 * max(had, used) / nodes))
    if asked.memory_mib == 0 or not amount:
        return _doubting(script, _("The memory is unchanged: the job had all of a node's, or an unknown amount."))
    return composer.set_fields(script, index, _memory_fields(asked, amount, parts[0].cpus or 1, nodes))


def _memory_fields(asked: Component, for_a_node: int, cpus: int, nodes: int) -> dict[str, int | None]:
    """Memory for each core stays so where there are several tasks: with --mem, each step would take it all."""
    if asked.memory_per_cpu_mib and cpus > (asked.cpus_per_task or 1):
        least_cores = cpus if nodes == 1 else asked.cpus_per_task or 1
        each = math.ceil(for_a_node / least_cores)
        return {"memory_per_cpu_mib": each if nodes == 1 else min(each, asked.memory_per_cpu_mib)}
    return {name: None for name in MEMORY_FIELDS if getattr(asked, name) is not None} | {"memory_mib": for_a_node}


def _doubting(script: str, doubt: str) -> str:
    return review.add(script, review.Review(doubts=[doubt]))
