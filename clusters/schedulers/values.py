"""Neutral descriptions of jobs, nodes, partitions and access."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from clusters.schedulers.associations import Account, Association, Qos, Settings

# A scheduler prints whatever a job asked for. More than the tables hold is read as these, or one job would stop a poll.
MAX_COUNT = 2**31 - 1
MAX_AMOUNT = 2**53


class JobState(StrEnum):
    SUBMITTING = "submitting"
    UNCONFIRMED = "unconfirmed"
    REJECTED = "rejected"
    PENDING = "pending"
    HELD = "held"
    STARTING = "starting"
    RUNNING = "running"
    SUSPENDED = "suspended"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"
    TIMEOUT = "timeout"
    OUT_OF_MEMORY = "out_of_memory"
    PREEMPTED = "preempted"
    NODE_FAILURE = "node_failure"
    UNKNOWN = "unknown"


# The order is which member's state stands for a whole array or heterogeneous job.
QUEUED_STATES = (JobState.RUNNING, JobState.STARTING, JobState.SUSPENDED, JobState.PENDING, JobState.HELD)
WAITING_STATES = (JobState.PENDING, JobState.HELD)
FINAL_STATES = (
    JobState.FAILED,
    JobState.OUT_OF_MEMORY,
    JobState.TIMEOUT,
    JobState.NODE_FAILURE,
    JobState.PREEMPTED,
    JobState.CANCELLED,
    JobState.UNKNOWN,
    JobState.REJECTED,
    JobState.COMPLETED,
)


class JobKind(StrEnum):
    JOB = "job"
    TASK = "task"
    """One member of an array."""
    RANGE = "range"
    """Members of an array that have not started, folded into one row."""
    COMPONENT = "component"
    """One part of a heterogeneous job."""
    RUN = "run"
    """An earlier run of a job that was requeued."""


class Holding(NamedTuple):
    """What PBS counts a job as under its limits, which need not be what the job gets, and where it has put it."""

    cpus: int
    gpus: int
    project: str
    group: str
    """Empty for its owner's primary group."""
    place: str
    vnodes: str


# Not frozen, which would make each of a long queue's rows four times as slow to build.
@dataclass(slots=True, kw_only=True)
class JobReport:
    """One row of the queue or of the scheduler's history."""

    id: str
    job_id: str
    """The id that submission returned, which every member shares."""
    raw_id: str
    kind: JobKind
    member: str
    name: str
    owner: str
    account: str
    partition: str
    state: JobState
    raw_state: str
    reason: str
    submitted_at: datetime | None
    started_at: datetime | None
    ended_at: datetime | None
    time_limit: int | None
    nodes: int
    cpus: int
    gpus: int
    node_list: str
    command: str
    """Holds the script's path, which is how the portal knows its own jobs."""
    directory: str
    stdout_path: str = ""
    stderr_path: str = ""
    exit_code: int | None = None
    signal: int | None = None
    restarts: int = 0
    qos: str = ""
    dependency: str = ""
    starts_at: datetime | None = None
    """The scheduler's estimate, while it waits."""
    memory_mib: int = 0
    """Asked for, over all its nodes."""
    nice: int = 0
    gpu_type: str = ""
    request: str = ""
    """The resources as the scheduler spells them, where it has one phrase for that."""
    output_is_live: bool = True
    """Otherwise the files arrive only when the job has ended."""
    holding: Holding | None = None
    has_whole_nodes: bool = False
    """Slurm then gives it every GPU on them, whatever it asked for."""
    suspended_at: datetime | None = None
    suspended_seconds: int = 0
    """Of this run, and before `suspended_at`. They do not count towards its time limit."""
    requeued_at: datetime | None = None
    """When its last run ended, if it is to run again."""
    is_forgotten: bool = False
    """The scheduler knows that this task is over, but no longer whether or how it ran."""


@dataclass(frozen=True)
class Consumption:
    cpu_seconds: int
    peak_memory_mib: int
    """Over all its nodes, and 0 if it ended before it was sampled."""


class NodeState(StrEnum):
    IDLE = "idle"
    MIXED = "mixed"
    ALLOCATED = "allocated"
    RESERVED = "reserved"
    DRAINING = "draining"
    DRAINED = "drained"
    POWERED_OFF = "powered_off"
    BOOTING = "booting"
    DOWN = "down"


@dataclass(frozen=True, kw_only=True)
class NodeReport:
    name: str
    state: NodeState
    raw_state: str
    reason: str
    partitions: list[str]
    features: list[str]
    cpus: int
    cpus_used: int
    memory_mib: int
    memory_used_mib: int
    gpus: dict[str, int]
    """By model; the model is "" where the site names none."""
    gpus_used: dict[str, int]
    host: str = ""
    """The machine that it is a part of, where one machine can be several nodes."""
    placement: dict[str, Any] = field(default_factory=dict)
    """On PBS: its `sharing`, and as `pools` the amounts that it draws on together with other vnodes."""


class Scope(StrEnum):
    LEAST = "least"
    """What a job must ask for."""
    JOB = "job"
    USER = "user"
    """What all of one person's running jobs may have together."""
    GROUP = "group"
    PROJECT = "project"
    ALL = "all"


@dataclass(frozen=True)
class Limit:
    scope: Scope
    amount: str
    """time_seconds, cpus, gpus, memory_mib, nodes, jobs or array_size."""
    value: int
    user: str = ""
    """A limit that names a person, group or project replaces the general one of the same source."""
    source: str = ""


@dataclass(frozen=True, kw_only=True)
class PartitionReport:
    name: str
    is_default: bool
    is_hidden: bool
    accepts_jobs: bool
    raw_state: str
    max_seconds: int | None
    default_seconds: int | None
    max_nodes: int | None
    allowed_accounts: list[str] = field(default_factory=list)
    """Empty means all, as for groups."""
    denied_accounts: list[str] = field(default_factory=list)
    allowed_groups: list[str] = field(default_factory=list)
    allowed_qos: list[str] = field(default_factory=list)
    denied_qos: list[str] = field(default_factory=list)
    qos: str = ""
    """Its limits hold for every job in the partition."""
    max_cpus_per_node: int | None = None
    max_memory_mib: int | None = None
    min_nodes: int = 0
    memory: dict[str, int] = field(default_factory=dict)
    """Those of Slurm's DefMemPerCPU, DefMemPerNode, MaxMemPerCPU and MaxMemPerNode that are set."""
    billing_weights: dict[str, float] = field(default_factory=dict)
    is_exclusive: bool = False
    """Every job gets whole nodes."""
    is_root_only: bool = False
    needs_reservation: bool = False
    starts_jobs: bool = True
    is_preemptible: bool = False
    allowed_users: list[str] | None = None
    """None means all."""
    denied_users: list[str] = field(default_factory=list)
    destinations: list[str] = field(default_factory=list)
    """It runs nothing itself, and passes each job to the first of these that takes it."""
    is_routed_only: bool = False
    """Jobs reach it only as another's destination."""
    limits: list[Limit] = field(default_factory=list)
    group_rules: list[str] = field(default_factory=list)
    """PBS's acl_groups in order, where it shuts some group out."""
    defaults: dict[str, Any] = field(default_factory=dict)
    """On PBS: the amounts that a `job` and each `chunk` get where they are silent, and the `place`."""
    in_use: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)
    """What jobs take of each source of limits, by whose they are."""
    reservation: dict[str, Any] | None = None
    """Of a PBS reservation's queue: `starts_at`, `has_begun`, `place`, its part of `vnodes`, and what is `taken`."""
    node_list: str = field(default="", compare=False)
    """Where the scheduler may leave some of these out of its list of nodes. It is not stored."""


@dataclass(frozen=True)
class Installation:
    version: str
    keeps_history: bool
    enforces_accounts: bool = True
    """If not, a job may name any account, so an account restricts nothing."""


Rows = dict[str, dict[str, str]]
"""What an association is made of, in a form that only the scheduler reads: on Slurm, each partition's own limits."""


@dataclass(frozen=True)
class AssociationSet:
    """A user's right to submit under an account: their Slurm associations with it, or a place in a PBS queue's list."""

    user: str
    account: str
    is_default: bool = False
    blocked: bool = False
    rows: Rows = field(default_factory=dict)
    outlives_block: bool = False
    """It would take jobs even when blocked, so only removing it stops them."""
    is_elsewhere: bool = False
    """It holds only for jobs that are sent from other hosts than the portal's."""


class Verdict(StrEnum):
    ACCEPTED = "accepted"
    REFUSED = "refused"
    NEVER_SEEN = "never_seen"
    """The scheduler certainly did not get the job, so it may be sent again."""
    UNCLEAR = "unclear"
    """The scheduler may have the job."""


@dataclass(frozen=True)
class SubmitReply:
    verdict: Verdict
    job_id: str = ""
    message: str = ""


@dataclass(frozen=True)
class DryRun:
    refusal: str = ""
    lacks_nodes: bool = False
    """The refusal would not stand if the partition had more nodes."""
    may_wait: bool = False
    """A job that only has to wait for a drained, down or reserved node gets this refusal too, and is then accepted."""
    is_early: bool = False
    """So does a job whose reservation has not begun."""
    starts_at: datetime | None = None


@dataclass(frozen=True)
class Reservation:
    """A name with a - before it is shut out; a list of only such names admits everyone else."""

    name: str
    users: list[str]
    groups: list[str]
    accounts: list[str]


@dataclass(frozen=True)
class Outage:
    """A reservation for maintenance."""

    name: str
    starts_at: datetime
    ends_at: datetime
    nodes: list[str]


@dataclass(frozen=True, kw_only=True)
class CatalogReport:
    settings: Settings = field(default_factory=Settings)
    associations: list[Association] = field(default_factory=list)
    accounts: list[Account] = field(default_factory=list)
    qos: list[Qos] = field(default_factory=list)
    reservations: list[Reservation] = field(default_factory=list)
    outages: list[Outage] = field(default_factory=list)
    resources: dict[str, bool] = field(default_factory=dict)
    """Those that the site has defined, and whether each belongs to a chunk instead of the whole job."""


@dataclass(frozen=True)
class Restriction:
    """A partition that only an account or a Unix group may use."""

    partition: str
    account: str
    group: str
