"""The status pages. They read the snapshot, and never the cluster."""

from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from accounts.authentication import SignedInRequest
from clusters.access.logins import check_again
from clusters.capacity import Capacity, offers
from clusters.models import Cluster
from clusters.schedulers.values import JobState

PAGE_SIZE = 50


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
        context |= {
            "capacity": capacity,
            "page": Paginator(capacity.nodes, PAGE_SIZE).get_page(request.GET.get("page")),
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


def _chosen_cluster(request: SignedInRequest) -> tuple[Cluster | None, dict[str, object]]:
    clusters, slug = list(Cluster.objects.all()), request.GET.get("cluster")
    cluster = next((cluster for cluster in clusters if not slug or cluster.slug == slug), None)
    if slug and not cluster:
        raise Http404
    return cluster, {"cluster": cluster, "clusters": clusters}
