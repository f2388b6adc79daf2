"""Slurm's accounting as the catalog holds it: associations, the tree of accounts, QOS, and what the site enforces."""

from dataclasses import dataclass, field

Amounts = dict[str, int]
"""By Slurm's names for resources: cpu, mem (MiB), node, billing, gres/gpu, gres/gpu:MODEL. Also jobs and wall (min)."""
Limits = dict[str, Amounts]
"""By sacctmgr's names for limits, such as {"MaxTRES": {"cpu": 8}, "MaxWall": {"wall": 60}}."""


@dataclass(frozen=True)
class Association:
    """A user's place in an account, in one partition or in all. Its limits include those that it inherits."""

    user: str
    account: str
    partition: str = ""
    qos: list[str] | None = None
    """None if it is too new to have been read."""
    default_qos: str = ""
    is_default: bool = False
    limits: Limits = field(default_factory=dict)
    spent: Amounts = field(default_factory=dict)
    """Minutes, as counted against GrpTRESMins and GrpWall."""


@dataclass(frozen=True)
class Account:
    """Its limits are those that all the jobs below it share."""

    name: str
    parent: str = ""
    limits: Limits = field(default_factory=dict)
    spent: Amounts = field(default_factory=dict)


@dataclass(frozen=True)
class AccountProfile:
    """An account as an import shows it to staff."""

    name: str
    parent: str
    """Empty at the top of the tree."""
    coordinators: list[str]
    """Its own, without those of the accounts above it."""
    settings: dict[str, str]
    """The limits and QOS that it sets itself, in the scheduler's words."""


@dataclass(frozen=True, kw_only=True)
class Qos:
    name: str
    limits: Limits = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    usage_factor: float = 1
    limit_factor: float | None = None
    spent: Amounts = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What slurm.conf says about admitting jobs. The defaults hold until it has been read."""

    enforced: list[str] = field(default_factory=lambda: ["associations", "limits", "qos"])
    """AccountingStorageEnforce."""
    partition_limits: str = "ALL"
    """EnforcePartLimits: ALL, ANY or NO."""
    counts_memory: bool = False
    """A job is given memory, as it is given cores. One that asks for none then gets the default, or all."""
    shares_nodes: bool = True
    bills_largest: bool = False
    """PriorityFlags=MAX_TRES."""
    memory: Amounts = field(default_factory=dict)
    """Those of DefMemPerCPU, DefMemPerNode, MaxMemPerCPU and MaxMemPerNode that are set."""
