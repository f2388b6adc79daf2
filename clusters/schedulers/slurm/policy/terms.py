"""What a verdict is reached from, and what it says."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from clusters.schedulers.associations import Account, Amounts, Association, Qos, Settings
from clusters.schedulers.demand import Node
from clusters.schedulers.values import PartitionReport


class Outcome(StrEnum):
    """From the best to the worst."""

    RUNS = "runs"
    WAITS = "waits"
    NEVER = "never"
    REFUSED = "refused"


@dataclass(frozen=True)
class Obstacle:
    rule: str
    """A limit as sacctmgr names it, or a word in lower case, such as `account` or `no_room`."""
    source: str = ""
    """Whose rule it is: a partition, qos or account."""
    name: str = ""
    amount: str = ""
    most: int = 0
    wanted: int = 0
    passes: bool = False
    """It comes from other jobs or from the state of the cluster, and can go away by itself."""


@dataclass(frozen=True)
class Judgement:
    outcome: Outcome
    obstacles: Sequence[Obstacle] = ()
    partition: str = ""


@dataclass(frozen=True)
class Person:
    name: str
    groups: Collection[str]
    associations: Sequence[Association]

    @property
    def default_account(self) -> str:
        return next((own.account for own in self.associations if own.is_default), "")

    def association(self, account: str, partition: str) -> Association | None:
        """The one for that partition, or else the one for every partition."""
        by_partition = {own.partition: own for own in self.associations if own.account == account}
        return by_partition.get(partition.lower()) or by_partition.get("")


@dataclass(frozen=True)
class Holding:
    """Jobs in the queue that are alike. Those that wait hold only their places in it."""

    owner: str
    account: str
    partition: str
    qos: str
    count: int = 1
    amounts: Amounts | None = None
    """Of one job that has started."""
    nodes: Sequence[str] = ()
    minutes_left: int = 0


@dataclass(frozen=True, kw_only=True)
class Site:
    """Nothing in it is a person's own, so one serves everybody until the next poll."""

    version: str
    settings: Settings
    partitions: Mapping[str, PartitionReport]
    nodes: Mapping[str, Sequence[Node]]
    """By partition. None are given for one that makes its nodes on demand."""
    qos: Mapping[str, Qos] = field(default_factory=dict)
    accounts: Mapping[str, Account] = field(default_factory=dict)
    read_queue: Callable[[], Sequence[Holding]] = list
    """Called once, and only if a limit depends on it."""

    def is_at_least(self, *release: int) -> bool:
        return tuple(int(part) for part in re.findall(r"\d{1,4}", self.version)[:3]) >= release

    def enforces(self, word: str) -> bool:
        return word in self.settings.enforced

    def lineage(self, name: str) -> list[Account]:
        """The account and those above it, up to the root."""
        found: dict[str, Account] = {}
        while name and name not in found:
            found[name] = self.accounts.get(name) or Account(name)
            name = found[name].parent
        return list(found.values())

    @cached_property
    def holdings(self) -> Mapping[tuple[str, ...], Sequence[Holding]]:
        """Under each thing whose limits count them. A job counts for its partition's QOS as well as for its own."""
        found: dict[tuple[str, ...], list[Holding]] = {}
        for held in self.read_queue():
            of_partitions = (self.partitions[name].qos for name in held.partition.split(",") if name in self.partitions)
            keys: list[tuple[str, ...]] = [("user", held.owner, held.account), ("partition", held.partition)]
            keys += [("account", account.name) for account in self.lineage(held.account)]
            for qos in filter(None, {held.qos, *of_partitions}):
                keys += [("qos", qos), ("qos", qos, "user", held.owner), ("qos", qos, "account", held.account)]
            for key in keys:
                found.setdefault(key, []).append(held)
        return found
