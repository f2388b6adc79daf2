"""What waits for those who decide: professors, coordinators and staff."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count
from django.utils import timezone

from accounts.approvals import inbox
from accounts.models import Request, User
from clusters.models import Closure, Cluster, Drift, Login
from jobs.templatetags.people import with_job_counts

SHOWN_REQUESTS = 5
SHOWN_PEOPLE = 6
SOON = timedelta(days=30)


@dataclass(frozen=True)
class Inbox:
    count: int
    oldest: list[Request]


@dataclass(frozen=True)
class Group:
    size: int
    expiring: int
    busiest: list[tuple[User, int, int]]
    """Each with how many of their jobs are running, and how many are pending."""


@dataclass(frozen=True)
class ClusterTasks:
    cluster: Cluster
    not_locked: int
    by_hand: int
    sync_problems: int


def inbox_of(user: User) -> Inbox:
    requests = inbox.awaiting(user)
    return Inbox(len(requests), requests[:SHOWN_REQUESTS])


def group_of(professor: User) -> Group:
    people = list(professor.students.filter(is_active=True).only("name", "username", "ends_on", "supervisor"))
    soon = timezone.localdate() + SOON
    expiring = [person for person in people if person.ends_on and person.ends_on <= soon]
    busiest = sorted(with_job_counts(people), key=lambda row: (-row[1], -row[2]))
    return Group(len(people), len(expiring), busiest[:SHOWN_PEOPLE])


def cluster_tasks() -> list[ClusterTasks]:
    """For staff. A cluster with nothing to do is left out."""
    shortfalls = Closure.objects.filter(login__user__is_active=False).exclude(shortfalls={})
    checklist = Login.objects.filter(for_staff__isnull=False, done_by_hand=False)
    differences = Drift.objects.filter(is_unclaimed=False, cluster__is_retired=False)
    reached = Cluster.objects.managed().filter(is_switched_off=False)  # A retired one still gets suspensions.
    not_locked = dict(shortfalls.order_by().values_list("login__cluster").annotate(Count("pk")))
    by_hand = dict(checklist.order_by().values_list("cluster").annotate(Count("pk")))
    sync_problems = dict(differences.order_by().values_list("cluster").annotate(Count("pk")))
    return [
        ClusterTasks(
            cluster, not_locked.get(cluster.pk, 0), by_hand.get(cluster.pk, 0), sync_problems.get(cluster.pk, 0)
        )
        for cluster in reached.filter(pk__in=[*not_locked, *by_hand, *sync_problems])
    ]
