"""What each partition holds, what of it is free, and whether a person may use it."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from accounts.models import Membership, Project, User
from clusters.models import Cluster, Login, Node, Partition
from clusters.schedulers.slurm.policy import admission
from clusters.schedulers.values import NodeState, Scope
from clusters.snapshot import policy
from clusters.snapshot.cache import once
from clusters.snapshot.routing import QueueRouting
from clusters.snapshot.standing import Standing


@dataclass(frozen=True)
class Capacity:
    nodes: list[Node]

    @classmethod
    def of(cls, cluster: Cluster) -> "Capacity":
        return once(cluster, "capacity", lambda: cls(policy.nodes_of(cluster)))

    def within(self, partitions: set[str]) -> "Capacity":
        if len(partitions) == 1:
            return self._by_partition.get(min(partitions)) or Capacity([])
        return Capacity([node for node in self.nodes if not partitions.isdisjoint(node.partitions)])

    def reserved(self, reservation: dict[str, Any]) -> "Capacity":
        """A PBS reservation's part of each vnode. To everyone else that part is in use."""
        return Capacity([_reserved_part(node, reservation) for node in self.nodes])

    @cached_property
    def _by_partition(self) -> dict[str, "Capacity"]:
        nodes = defaultdict(list)
        for node in self.nodes:
            for name in set(node.partitions):
                nodes[name].append(node)
        return {name: Capacity(own) for name, own in nodes.items()}

    @cached_property
    def failed_boots(self) -> int:
        return sum(node.failed_to_boot for node in self.nodes)

    @cached_property
    def cpus(self) -> int:
        return sum(node.cpus for node in self.nodes)

    @cached_property
    def free_cpus(self) -> int:
        return sum(node.free_cpus for node in self.nodes)

    @cached_property
    def gpus(self) -> dict[str, int]:
        return _total(node.gpus for node in self.nodes if node.gpus)

    @cached_property
    def free_gpus(self) -> dict[str, int]:
        return _total({model: free for model, free, _all in node.gpu_supply} for node in self.nodes if node.gpus)

    @property
    def free(self) -> dict[str, int]:
        return ({"gpus": sum(self.free_gpus.values())} if self.gpus else {}) | {"cpus": self.free_cpus}

    @property
    def gpu_supply(self) -> list[tuple[str, int, int]]:
        """Model, free and total."""
        return [(model, self.free_gpus[model], total) for model, total in self.gpus.items()]


@dataclass(frozen=True)
class PartitionAccess:
    """A partition as it stands for one person. The scheduler has the last word on `is_open`."""

    partition: Partition
    capacity: Capacity
    running: int
    waiting: int
    projects: list[Project]
    """Those that own it. The one that concerns the person most comes first."""
    membership: Membership | None
    accounts: list[str]
    """Those of the person's that it admits, the usual one first. "" is a site that has none."""
    is_open: bool
    """To jobs that name it. One that is reached only by a route is not."""
    user: str
    destinations: list["PartitionAccess"]
    login: Login | None

    @property
    def project(self) -> Project | None:
        return self.projects[0] if self.projects else None

    @property
    def owners(self) -> str:
        return ", ".join(str(one) for one in self.projects if not one.is_archived) or str(self.project or "")

    @property
    def is_barred(self) -> bool:
        return bool(self.login) and not self.accounts

    @property
    def longest_seconds(self) -> int | None:
        """Under the most generous of the person's accounts and QOS."""
        if not (self.login and self.login.cluster.dialect.has_accounts):
            return self.partition.max_seconds
        site, person = policy.site_of(self.login.cluster), policy.person_of(self.login, self.accounts)
        partition = site.partitions[self.name]
        each = [
            policy.longest_seconds(site, person, partition, account, qos)
            for account in self.accounts
            for qos in admission.qos_choices(site, person, account, partition) or [""]
        ]
        return max(each, key=lambda seconds: seconds or math.inf, default=self.partition.max_seconds)

    @property
    def for_one_user(self) -> dict[str, int]:
        return self.partition.bounds(Scope.USER, self.user)

    @property
    def for_all(self) -> dict[str, int]:
        return self.partition.bounds(Scope.ALL)

    @property
    def for_one_job(self) -> dict[str, int]:
        return {
            name: most
            for name, most in self.partition.bounds(Scope.JOB).items()
            if name not in ("time_seconds", "array_size")
        }

    @property
    def name(self) -> str:
        return self.partition.name

    @property
    def account(self) -> str:
        return self.accounts[0] if self.accounts else ""


def composing_login(cluster: Cluster, user: User) -> Login | None:
    """Anyone may compose for a cluster that is only described, under a login that is never saved."""
    if not cluster.is_connected:
        return Login(cluster=cluster, user=user, name=user.username)
    login: Login | None = user.login_on.get(cluster.pk)
    if not (login and login.is_ready):
        return None
    login.cluster = cluster
    return login


def offers(cluster: Cluster, user: User) -> list[PartitionAccess]:
    login, capacity, routes = composing_login(cluster, user), Capacity.of(cluster), QueueRouting.of(cluster)
    standing = Standing(cluster, user)
    usable = _usable_accounts(login, standing.accounts_held(login) if login else [], standing.granted)

    def accounts_for(partition: Partition) -> list[str]:
        if partition.name in standing.owners:
            accounts = standing.admitted(partition.name, usable(partition))
        elif login and partition.admits_user(login.unix_name) and partition.admits_groups(login.groups):
            accounts = usable(partition)
        else:
            accounts = []
        if accounts and not cluster.dialect.has_accounts:
            return [""]
        return accounts

    def offer(partition: Partition) -> PartitionAccess:
        projects, accounts = standing.projects_of(partition.name), accounts_for(partition)
        ends = routes.ends(partition.name) if partition.destinations else []
        names = {partition.name, *(end.name for end in ends)}
        own = capacity.within(names)
        return PartitionAccess(
            partition=partition,
            capacity=own.reserved(partition.reservation) if partition.reservation else own,
            **cluster.count_jobs(names),
            projects=projects,
            membership=standing.memberships.get(projects[0].pk) if projects else None,
            accounts=accounts,
            is_open=bool(accounts) and partition.accepts_jobs and not partition.is_routed_only,
            user=login.unix_name if login else "",
            destinations=[offer(end) for end in ends],
            login=login,
        )

    def is_shown(partition: Partition) -> bool:
        """A hidden one is, to those whom it names: so a PBS reservation is offered to its users."""
        is_named = login and login.unix_name in (partition.allowed_users or [])
        return not partition.is_hidden or partition.name in standing.owners or bool(is_named)

    return [offer(partition) for partition in routes.partitions.values() if is_shown(partition)]


def _usable_accounts(login: Login | None, held: list[str], granted: list[str]) -> Callable[[Partition], list[str]]:
    """Gives a function that says under which of the accounts `held` a partition would take some job of theirs."""
    if not (login and login.cluster.dialect.has_accounts):
        return lambda _partition: held
    site, person = policy.site_of(login.cluster), policy.person_of(login, granted)
    in_order = sorted(held, key=lambda name: name != person.default_account)
    return lambda partition: [
        name for name in in_order if admission.may_use(site, person, name, site.partitions[partition.name])
    ]


def _reserved_part(node: Node, reservation: dict[str, Any]) -> Node:
    given, part = reservation["vnodes"][node.name], copy(node)
    taken = reservation["taken"].get(node.name, {}) if reservation["has_begun"] else given
    part.cpus, part.cpus_used = given.get("cpus", 0), taken.get("cpus", 0)
    part.gpus, part.gpus_used = {"": given["gpus"]} if given.get("gpus") else {}, {"": taken.get("gpus", 0)}
    part.memory_mib, part.memory_used_mib = given.get("memory_mib", node.memory_mib), taken.get("memory_mib", 0)
    part.placement = {}
    if node.takes_jobs or node.state in (NodeState.ALLOCATED, NodeState.RESERVED):
        part.state = NodeState.MIXED if taken else NodeState.IDLE
    return part


def _total(counts: Iterable[dict[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for count in counts:
        total.update(count)
    return dict(total)
