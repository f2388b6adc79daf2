"""The queue as one person may see it. Every page and route that shows other people's jobs reads it through here."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from copy import copy
from functools import cache, cached_property
from typing import Any

from django.db.models import F, Q, QuerySet

from accounts.models import User
from clusters.models import Cluster, QueueEntry
from clusters.schedulers.values import QUEUED_STATES, WAITING_STATES, JobState
from clusters.snapshot.cache import once
from clusters.snapshot.privacy import Sight
from clusters.words.job_states import wait_reason

SORTS = {"id": "number", "name": "name", "owner": "owner", "partition": "partition", "cpus": "cpus", "gpus": "gpus"}
SORTS |= {"nice": "nice", "started": "started_at", "limit": "time_limit", "submitted": "submitted_at"}
SORTS |= {"state": "state", "left": "ends_by"}
PRIVATE = ("name", "owner", "account", "request")
FILTERS = ("q", "state", "partition", "mine", "job")
SOONEST_END = F("ends_by").asc(nulls_last=True)


class QueueReader:
    def __init__(self, cluster: Cluster, user: User) -> None:
        self.cluster, self.user = cluster, user
        self.sight = Sight(cluster, user)
        self.hides = cluster.hides_others_jobs and not user.is_staff

    @cached_property
    def me(self) -> str | None:
        return self.sight.me

    @property
    def entries(self) -> QuerySet[QueueEntry]:
        """Those whose existence they may know of."""
        return self.cluster.queue.filter(self.sight.jobs)

    @property
    def audience(self) -> int | None:
        """For the key of whatever is kept: None if they see every job, and otherwise it is theirs alone."""
        return None if self.sight.all_jobs else self.user.pk

    def count_jobs(self, partitions: Iterable[str] = ("",)) -> dict[str, int]:
        """By default in all. Each member of an array counts."""
        counts = [self.counts.get("places", {}).get(name, (0, 0)) for name in partitions]
        return {"running": sum(count[0] for count in counts), "waiting": sum(count[1] for count in counts)}

    @cached_property
    def counts(self) -> dict[str, Any]:
        """In the form of Cluster.queue_counts."""
        if self.sight.all_jobs:
            return dict(self.cluster.queue_counts)
        places: dict[str, list[int]] = defaultdict(lambda: [0, 0])
        listed = list(self.entries.filter(is_listed=True).order_by().values_list("partition", "state", "members"))
        for partitions, state, members in listed:
            for own_state, count in (members or {state: 1}).items():
                for name in ("", *partitions.split(",")):
                    places[name][own_state in WAITING_STATES] += count
        return {"places": dict(places), "listed": len(listed)}

    def finds_own(self, query: Mapping[str, str]) -> bool:
        """Whether what `find` gives depends on whose the jobs are."""
        return bool(query.get("mine") or (self.hides and query.get("q")))

    def find(self, query: Mapping[str, str], *, grouped: bool = False) -> QuerySet[QueueEntry]:
        """What is hidden cannot be searched or sorted by either, or the order would tell."""
        entries, words = self.entries, query.get("q", "").replace("\0", "").strip()[:200]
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
        if grouped and is_grouped(query):
            entries = entries.filter(Q(is_listed=True) | Q(scheduler_id=words) if words else Q(is_listed=True))
        sort = query.get("sort", "")
        if (field := SORTS.get(sort.lstrip("-"))) and not (self.hides and field in PRIVATE):
            order = F(field).desc(nulls_last=True) if sort.startswith("-") else F(field).asc(nulls_last=True)
            entries = entries.order_by(order, "number", "pk")
        return entries

    def shown(self, entries: Iterable[QueueEntry]) -> list[QueueEntry]:
        """Whatever they were selected by, those that the scheduler keeps from this person are left out."""
        return [self.masked(entry) for entry in self.among(entries)]

    def among(self, entries: Iterable[QueueEntry]) -> list[QueueEntry]:
        return [entry for entry in entries if self.sight.all_jobs or entry.pk in self._seen]

    @cached_property
    def _seen(self) -> set[int]:
        return set(self.entries.order_by().values_list("pk", flat=True))

    def masked(self, entry: QueueEntry) -> QueueEntry:
        """The scheduler's reason can name people and jobs, so only its meaning is kept."""
        seen = copy(entry)  # Other readers may share it.
        seen.why = wait_reason(entry.reason) if entry.state in WAITING_STATES else ""
        seen.is_own = self._owns(entry)
        if self.hides and entry.owner != self.me:
            for name in (*PRIVATE, "reason"):
                setattr(seen, name, "")
        return seen

    @property
    def own_jobs(self) -> Q:
        """Which entries are theirs."""
        return Q(owner=self.me, job_id__in=self._submitted) if self.cluster.is_shared else Q(owner=self.me)

    def _owns(self, entry: QueueEntry) -> bool:
        if entry.owner != self.me or not entry.job_id:
            return False
        return entry.job_id in self._submitted if self.cluster.is_shared else True

    @cached_property
    def _submitted(self) -> set[str]:
        """Under one login for everyone, only the portal knows whose a job is."""
        queued = self.cluster.jobs.filter(login__user=self.user, parent=None, state__in=QUEUED_STATES)
        return set(queued.order_by().values_list("scheduler_id", flat=True))


def is_grouped(query: Mapping[str, str]) -> bool:
    """Members differ in state and partition, so those filters list them one by one."""
    return not any(map(query.get, ("state", "partition", "job")))


def jobs_on(cluster: Cluster, nodes: list[str]) -> dict[str, list[QueueEntry]]:
    """For each of these nodes, the first to end comes first."""
    placed = once(cluster, "placed", lambda: _placed(cluster))
    entries = QueueEntry.objects.order_by().in_bulk({pk for name in nodes for pk in placed.get(name, [])})
    return {name: [entries[pk] for pk in placed.get(name, []) if pk in entries] for name in nodes}


def _placed(cluster: Cluster) -> dict[str, list[int]]:
    started = cluster.queue.filter(state__in=[JobState.RUNNING, JobState.STARTING, JobState.SUSPENDED])
    nodes_in, placed = cache(cluster.dialect.nodes_in), defaultdict(list)
    for pk, node_list in started.order_by(SOONEST_END, "number").values_list("pk", "node_list"):
        for name in nodes_in(node_list):
            placed[name].append(pk)
    return dict(placed)
