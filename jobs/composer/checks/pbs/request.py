"""A PBS job's chunks, and what they come to in a queue that has defaults."""

from collections import Counter
from dataclasses import dataclass, replace

from clusters.models import Partition
from clusters.schedulers import indices
from clusters.schedulers.scripts import Component

SIZED = {"cpus": "cpus_per_node", "gpus": "gpus_per_node", "memory_mib": "memory_mib"}
"""Each amount, and the field that gives it for one chunk."""


def needs(chunk: Component) -> dict[str, int]:
    amounts = {"cpus": 1} | _stated(chunk)
    return {amount: value for amount, value in amounts.items() if value}


def _stated(chunk: Component) -> dict[str, int]:
    return {amount: value for amount, field in SIZED.items() if (value := getattr(chunk, field)) is not None}


@dataclass(frozen=True)
class Request:
    chunks: tuple[Component, ...]

    @property
    def job(self) -> Component:
        return self.chunks[0]

    @property
    def totals(self) -> dict[str, int]:
        """A stated 0 is among them: to a queue's minimum it is not the same as silence."""
        totals = Counter[str]()
        for chunk in self.chunks:
            for amount, each in ({"cpus": 1, "nodes": 1} | _stated(chunk)).items():
                totals[amount] += each * (chunk.nodes or 1)
        if self.job.array:
            totals["array_size"] = sum(map(len, indices.runs(self.job.array)))
        return dict(totals) | ({"time_seconds": self.job.time_seconds} if self.job.time_seconds is not None else {})

    @property
    def place(self) -> str:
        """As PBS spells it. Only whether it is exclusive is read from this; `placement` has the spread."""
        return self.job.options.get("place", "excl" if self.job.exclusive else "")

    def changed(self, **fields: object) -> "Request":
        return Request(tuple(replace(chunk, **fields) for chunk in self.chunks))  # type: ignore[arg-type]

    def settled(self, queue: Partition) -> "Request":
        """With the queue's defaults in each chunk. Without a select, those for a whole job make the only chunk."""
        has_select = self.job.nodes is not None
        defaults = queue.defaults.get("chunk", {}) | ({} if has_select else queue.defaults.get("job", {}))
        chunks = []
        for chunk in self.chunks:
            amounts = {name: value for name, value in defaults.items() if name in SIZED} | _stated(chunk)
            chunks.append(replace(chunk, **{SIZED[name]: value for name, value in amounts.items()}))  # type: ignore[arg-type]
        settled, place = Request(tuple(chunks)), queue.defaults.get("place")
        if self.job.placement or self.place:
            return settled
        if not has_select:
            return settled.changed(placement="pack")
        spread = next((word for word in (place or "").split(":") if word in ("pack", "scatter", "vscatter")), None)
        return settled.changed(placement=spread, options={"place": place or ""})

    def counted(self, queue: Partition) -> dict[str, int]:
        """What the queue's limits take it for. A default counts there even where no chunk gets it."""
        for_job: dict[str, int] = queue.defaults.get("job", {})
        return for_job | self.settled(queue).totals
