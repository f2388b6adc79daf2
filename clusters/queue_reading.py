"""The queue as one person may see it. Every page and route that shows other people's jobs reads it through here."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from django.db.models import F, Q, QuerySet

from accounts.models import User
from clusters.models import Cluster, QueueEntry
from clusters.schedulers.values import WAITING_STATES, JobState
from clusters.wording import wait_reason

SORTS = {"id": "number", "name": "name", "owner": "owner", "partition": "partition", "cpus": "cpus", "gpus": "gpus"}
SORTS |= {"nice": "nice", "started": "started_at", "limit": "time_limit", "submitted": "submitted_at"}
PRIVATE = ("name", "owner", "account", "request")
FILTERS = ("q", "state", "partition", "mine", "job")


class QueueReader:
    def __init__(self, cluster: Cluster, user: User) -> None:
        self.cluster, self.user = cluster, user
        self.hides = cluster.hides_others_jobs and not user.is_staff

    @cached_property
    def me(self) -> str | None:
        login = self.user.login_on.get(self.cluster.pk)
        return (self.cluster.operator if self.cluster.is_shared else login.name) if login and login.exists else None

    def find(self, query: Mapping[str, str], *, grouped: bool = False) -> QuerySet[QueueEntry]:
        """What is hidden cannot be searched or sorted by either, or the order would tell."""
        entries, words = self.cluster.queue.all(), query.get("q", "").replace("\0", "").strip()[:200]
        state, partition, job = (query.get(name, "").replace("\0", "") for name in ("state", "partition", "job"))
        if words:
            private = Q(name__icontains=words) | Q(owner__icontains=words) | Q(account__icontains=words)
            entries = entries.filter(
                Q(scheduler_id__startswith=words) | (private & Q(owner=self.me) if self.hides else private)
            )
        if query.get("mine"):
            entries = entries.filter(owner=self.me)
        if state:
            entries = entries.filter(state__in=WAITING_STATES if state == "waiting" else [state])
        if partition:
            among = Q(partition__startswith=f"{partition},") | Q(partition__endswith=f",{partition}")
            entries = entries.filter(Q(partition=partition) | among | Q(partition__contains=f",{partition},"))
        if job:
            entries = entries.filter(job_id=job)
        # Members differ in state and partition, so those filters list them one by one.
        if grouped and not (state or partition or job):
            entries = entries.filter(Q(is_listed=True) | Q(scheduler_id=words) if words else Q(is_listed=True))
        sort = query.get("sort", "")
        if (field := SORTS.get(sort.lstrip("-"))) and not (self.hides and field in PRIVATE):
            order = F(field).desc(nulls_last=True) if sort.startswith("-") else F(field).asc(nulls_last=True)
            entries = entries.order_by(order, "number", "pk")
        return entries

    def shown(self, entries: Iterable[QueueEntry]) -> list[QueueEntry]:
        """The scheduler's reason can name people and jobs, so only its meaning is kept."""
        entries = list(entries)
        for entry in entries:
            entry.why = wait_reason(entry.reason) if entry.state in WAITING_STATES else ""
            if self.hides and entry.owner != self.me:
                vars(entry).update(dict.fromkeys((*PRIVATE, "reason"), ""))
        return entries


def jobs_by_node(cluster: Cluster) -> dict[str, list[QueueEntry]]:
    """The first to end comes first."""
    jobs = defaultdict(list)
    started = cluster.queue.filter(state__in=[JobState.RUNNING, JobState.STARTING, JobState.SUSPENDED])
    for entry in sorted(started, key=lambda entry: entry.ends_by.timestamp() if entry.ends_by else float("inf")):
        for name in cluster.dialect.nodes_in(entry.node_list):
            jobs[name].append(entry)
    return jobs
