"""A scheduler's record of what has run. Times are seconds since 1970, since there can be millions of records."""

from collections.abc import Collection
from typing import NamedTuple, Protocol

from clusters.schedulers.values import FINAL_STATES, JobState

# A run can end while its job goes on.
REQUEUED, RESIZED = "requeued", "resized"


class RunRecord(NamedTuple):
    """One stretch for which a job, an array task or a component held resources. Its id and its start identify it."""

    scheduler_id: str
    started: int
    ended: int | None
    state: str
    owner: str
    account: str
    partition: str
    name: str
    submitted: int
    eligible: int
    """From when nothing but the queue kept it waiting."""
    time_limit: int | None
    nodes: int
    node_list: str
    cpus: int
    memory_mib: int
    gpus: int | None
    """None where the record names none, and would not if the run had some."""
    gpu_model: str = ""
    uid: int | None = None
    """The owner's at that time. PBS does not record it."""
    billing: int = 0
    suspended: int = 0
    exit_code: int | None = None
    raw_id: str = ""
    """By which monitoring knows an array task or a component."""
    cpu_seconds: int | None = None
    peak_memory_mib: int | None = None
    gpu_percent: float | None = None
    """How busy its GPUs were. These three are None where nothing measured them."""


class Clock(NamedTuple):
    now: int
    """On the cluster."""
    is_behind: bool = False
    """Records of what happened before now are still on their way."""


class Size(NamedTuple):
    """Of the whole cluster, until the next change."""

    since: int
    cpus: int
    gpus: int | None


class Accounting(Protocol):
    """Any method may raise ClusterError."""

    def clock(self) -> Clock: ...

    def runs(self, start: int, end: int, *, with_use: bool = True) -> list[RunRecord]:
        """Those that went on or ended in that time, and perhaps others. One that ended a week later may be missing."""

    def runs_of(self, scheduler_ids: Collection[str], since: int) -> list[RunRecord]: ...

    def hides_jobs(self) -> bool:
        """From whoever is not the scheduler's operator, even if the queue does not."""

    def tracks_gpus(self) -> bool: ...

    def sizes(self) -> list[Size]:
        """Oldest first, as far as the scheduler remembers them."""


def state_of_run(state: str) -> str:
    """Whatever holds resources is running, also while it boots or is suspended."""
    return str(state if state in FINAL_STATES else JobState.RUNNING)
