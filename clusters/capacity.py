"""What each partition holds, what of it is free, and whether a person may use it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Count

from accounts.models import Membership, Project, User
from clusters.models import Cluster, Login, Node, Partition, ProjectPartition
from clusters.schedulers.values import JobState


@dataclass(frozen=True)
class Capacity:
    nodes: list[Node]

    @property
    def cpus(self) -> int:
        return sum(node.cpus for node in self.nodes)

    @property
    def free_cpus(self) -> int:
        return sum(node.free_cpus for node in self.nodes)

    @cached_property
    def gpus(self) -> dict[str, int]:
        return _total(node.gpus for node in self.nodes)

    @cached_property
    def free_gpus(self) -> dict[str, int]:
        return _total({model: (total - used) * n.takes_jobs for model, used, total in n.gpu_use} for n in self.nodes)

    @property
    def gpu_supply(self) -> list[tuple[str, int, int]]:
        """Model, free and total."""
        return [(model, self.free_gpus[model], total) for model, total in self.gpus.items()]


@dataclass(frozen=True)
class Offer:
    """A partition as it stands for one person. The scheduler has the last word on `is_open`."""

    partition: Partition
    capacity: Capacity
    running: int
    waiting: int
    project: Project | None
    membership: Membership | None
    accounts: list[str]
    """Those of the person's that it admits, the usual one first. "" is a site that has none."""
    is_open: bool

    @property
    def name(self) -> str:
        return self.partition.name

    @property
    def account(self) -> str:
        return self.accounts[0] if self.accounts else ""


def offers(cluster: Cluster, user: User) -> list[Offer]:
    login = cluster.logins.filter(user=user, state=Login.State.READY).first()
    nodes = list(cluster.nodes.all())
    owned = {share.name: share for share in cluster.project_partitions.select_related("project")}
    memberships = {membership.project_id: membership for membership in user.memberships.open()}
    jobs, held = _job_counts(cluster), _accounts_held(login, owned.values(), memberships) if login else []

    def offer(partition: Partition, share: ProjectPartition | None) -> Offer:
        membership = memberships.get(share.project_id) if share else None
        if share:
            accounts = [share.account] if share.account in held else []
        else:
            accounts = [
                name
                for name in held
                if login and partition.admits_groups(login.groups) and partition.admits_account(name)
            ]
        return Offer(
            partition=partition,
            capacity=Capacity([node for node in nodes if partition.name in node.partitions]),
            running=jobs[partition.name, JobState.RUNNING],
            waiting=jobs[partition.name, JobState.PENDING] + jobs[partition.name, JobState.HELD],
            project=share.project if share else None,
            membership=membership,
            accounts=accounts,
            is_open=bool(accounts) and partition.accepts_jobs,
        )

    return [
        offer(partition, owned.get(partition.name))
        for partition in cluster.partitions.all()
        if not partition.is_hidden or partition.name in owned
    ]


def _accounts_held(login: Login, shares: Iterable[ProjectPartition], memberships: dict[int, Membership]) -> list[str]:
    """A project's account goes by the decision, which the scheduler's list may not yet reflect."""
    active = {project for project, membership in memberships.items() if membership.state == Membership.State.ACTIVE}
    of_projects = {share.account: share.project_id in active for share in shares}
    candidates = [login.cluster.default_account, *sorted(login.accounts), *of_projects]
    return [account for account in dict.fromkeys(candidates) if of_projects.get(account, True)]


def _job_counts(cluster: Cluster) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    for partitions, state, count in cluster.queue.order_by().values_list("partition", "state").annotate(n=Count("pk")):
        # A waiting job may name several partitions.
        counts.update({(name, state): count for name in partitions.split(",")})
    return counts


def _total(counts: Iterable[dict[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for count in counts:
        total.update(count)
    return dict(total)
