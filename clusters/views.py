"""The status pages. They read the snapshot, and never the cluster."""

from collections import defaultdict

from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from accounts.authentication import SignedInRequest
from clusters.access.logins import check_again
from clusters.capacity import Capacity, offers
from clusters.models import Cluster, QueueEntry
from clusters.schedulers.values import JobState

PAGE_SIZE = 50
SHOWN_WAITING = 20


@require_safe
def queue(request: SignedInRequest) -> HttpResponse:
    cluster, context = _chosen_cluster(request)
    if cluster:
        login = cluster.logins.filter(user=request.user).first()
        me = login.unix_name if login and login.exists else None
        entries = cluster.queue.filter(owner=me) if request.GET.get("mine") else cluster.queue.all()
        counts = entries.aggregate(
            running=Count("pk", filter=Q(state=JobState.RUNNING)),
            waiting=Count("pk", filter=Q(state__in=[JobState.PENDING, JobState.HELD])),
        )
        context |= counts | {"page": Paginator(entries, PAGE_SIZE).get_page(request.GET.get("page")), "me": me}
    return render(request, "clusters/queue.html", context)


@require_safe
def nodes(request: SignedInRequest) -> HttpResponse:
    cluster, context = _chosen_cluster(request)
    if cluster:
        capacity = Capacity(list(cluster.nodes.all()))
        page, waiting = Paginator(capacity.nodes, PAGE_SIZE).get_page(request.GET.get("page")), _waiting(cluster)
        jobs = _jobs_by_node(cluster)
        context |= {
            "capacity": capacity,
            "page": page,
            "rows": [(node, jobs[node.name]) for node in page],
            "waiting": waiting[:SHOWN_WAITING],
            "waiting_count": waiting.count(),
        }
    return render(request, "clusters/nodes.html", context)


@require_safe
def partitions(request: SignedInRequest) -> HttpResponse:
    cluster, context = _chosen_cluster(request)
    return render(request, "clusters/partitions.html", context | {"offers": cluster and offers(cluster, request.user)})


@require_POST
def check_logins(request: SignedInRequest) -> HttpResponse:
    check_again(request.user)
    return redirect("profile")


def _waiting(cluster: Cluster) -> QuerySet[QueueEntry]:
    return cluster.queue.filter(state__in=[JobState.PENDING, JobState.HELD])


def _jobs_by_node(cluster: Cluster) -> dict[str, list[QueueEntry]]:
    jobs = defaultdict(list)
    for entry in cluster.queue.exclude(started_at=None):
        for name in cluster.dialect.nodes_in(entry.node_list):
            jobs[name].append(entry)
    return jobs


def _chosen_cluster(request: SignedInRequest) -> tuple[Cluster | None, dict[str, object]]:
    clusters, slug = list(Cluster.objects.connected()), request.GET.get("cluster")
    cluster = next((cluster for cluster in clusters if not slug or cluster.slug == slug), None)
    if slug and not cluster:
        raise Http404
    return cluster, {"cluster": cluster, "clusters": clusters}
