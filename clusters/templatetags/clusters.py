from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from urllib.parse import urlencode

from django import template
from django.utils import timezone
from django.utils.formats import number_format
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, ngettext

from accounts.models import Membership, Project, User
from clusters.models import Announcement, Cluster, Drift, Grant, Login, Partition, ProjectPartition, QueueEntry, Routine
from clusters.schedulers.values import JobState, Scope
from clusters.snapshot.capacity import PartitionAccess
from clusters.snapshot.privacy import Sight
from clusters.snapshot.visibility import QueueReader
from clusters.words import job_states, trouble

register = template.Library()

SHOWN_JOBS = 50
UNITS = gettext_noop("%d d"), gettext_noop("%d h"), gettext_noop("%d min"), gettext_noop("%d s")

register.filter(job_states.wait_reason)
register.filter(job_states.ending)
register.filter("trouble", trouble.in_words)


@register.filter
def duration(seconds: int | None) -> str:
    """The two largest units: 2 d 4 h, 5 min 3 s."""
    if seconds is None:
        return ""
    counts = seconds // 86400, seconds // 3600 % 24, seconds // 60 % 60, seconds % 60
    parts = list(zip(counts, UNITS, strict=True))
    while len(parts) > 1 and not parts[0][0]:
        del parts[0]
    return " ".join(_(unit) % number for index, (number, unit) in enumerate(parts[:2]) if number or not index)


@register.filter
def seconds_until(start: datetime | None, end: datetime | None = None) -> int | None:
    return max(int(((end or timezone.now()) - start).total_seconds()), 0) if start else None


@register.filter
def gib(mib: int) -> str:
    return number_format(round(mib / 1024) if mib % 1024 == 0 or mib > 10240 else round(mib / 1024, 1))


@register.filter
def amounts(limits: dict[str, int]) -> str:
    """Such as 4 GPUs, 20 cores."""
    words: dict[str, Callable[[int], str]] = {
        "gpus": lambda n: ngettext("%d GPU", "%d GPUs", n) % n,
        "cpus": lambda n: ngettext("%d core", "%d cores", n) % n,
        "memory_mib": lambda n: _("%s GiB") % gib(n),
        "nodes": lambda n: ngettext("%d chunk", "%d chunks", n) % n,
        "jobs": lambda n: ngettext("%d job", "%d jobs", n) % n,
        "array_size": lambda n: ngettext("%d member", "%d members", n) % n,
        "time_seconds": duration,
    }
    return ", ".join(say(limits[name]) for name, say in words.items() if name in limits)


@register.filter
def time_range(partition: Partition) -> str:
    least, most = partition.bounds(Scope.LEAST).get("time_seconds"), partition.max_seconds
    # A range that takes up where another ends starts a second later.
    times = {"least": duration(least and least - least % 60), "most": duration(most)}
    if not least:
        return _("up to %(most)s") % times if most else _("any time limit")
    if least % 60:
        return (_("over %(least)s, up to %(most)s") if most else _("over %(least)s")) % times
    return (_("%(least)s to %(most)s") if most else _("%(least)s or more")) % times


@register.simple_tag(takes_context=True)
def current_announcements(context: template.Context, cluster: Cluster | None = None) -> Iterable[Announcement]:
    current = Announcement.objects.current(context.get("user")).select_related("cluster")
    return current.about(cluster) if cluster else current


@register.simple_tag(takes_context=True)
def sort_heading(context: template.Context, key: str, label: str, style: str = "") -> str:
    query = {name: text for name, text in context["request"].GET.items() if name != "page"}
    order = {key: "ascending", f"-{key}": "descending"}.get(query.get("sort", ""), "none")
    query["sort"] = f"-{key}" if order == "ascending" else key
    return format_html('<th class="{}" aria-sort="{}"><a href="?{}">{}</a></th>', style, order, urlencode(query), label)


@register.simple_tag
def sight_of(cluster: Cluster, user: User) -> Sight:
    return Sight(cluster, user)


@register.simple_tag
def offers_seen(cluster: Cluster, offers: list[PartitionAccess], user: User) -> list[PartitionAccess]:
    """The partitions that the person may see, each with the counts of the jobs that they may see."""
    reader, seen = QueueReader(cluster, user), []
    for offer in reader.sight.among(offers):
        if not offer.partition.is_routed_only:
            counts = reader.count_jobs({offer.name, *(end.name for end in offer.destinations)})
            seen.append(replace(offer, running=counts["running"], waiting=counts["waiting"]))
    return seen


@register.simple_tag
def default_grant(login: Login) -> Grant | None:
    return login.grants.filter(account=login.cluster.default_account, is_group=False).first()


@register.simple_tag
def grants_for(membership: Membership) -> list[Grant]:
    if membership.is_superseded or membership.state == Membership.State.DECLINED:
        return []
    project_partitions = membership.project.partitions.all()
    places = {(s.cluster_id, s.account, False) for s in project_partitions} | {
        (s.cluster_id, s.group, True) for s in project_partitions
    }
    grants = Grant.objects.filter(login__user=membership.user).select_related("login__cluster")
    return [grant for grant in grants if (grant.login.cluster_id, grant.account, grant.is_group) in places]


@register.simple_tag
def machines_of(project: Project, user: User) -> list[tuple[ProjectPartition, bool, list[QueueEntry]]]:
    """For each partition, whether it is in fact open, and what the user may see running there."""

    def running_in(project_partition: ProjectPartition) -> list[QueueEntry]:
        reader = QueueReader(project_partition.cluster, user)
        return reader.shown(reader.find({"partition": project_partition.name, "state": JobState.RUNNING})[:SHOWN_JOBS])

    return [
        (
            project_partition,
            project_partition.cluster.drift.filter(
                kind=Drift.Kind.OPEN_PARTITION, place=project_partition.name
            ).exists(),
            running_in(project_partition),
        )
        for project_partition in project.partitions.select_related("cluster")
    ]


@register.simple_tag
def access_error(cluster: Cluster) -> str:
    """Why no decision is reaching the cluster, if that is so."""
    return cluster.routines.filter(name=Routine.ACCESS).values_list("error", flat=True).first() or ""
