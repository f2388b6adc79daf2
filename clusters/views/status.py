"""The status pages. They read the snapshot, and never the cluster."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_safe

from accounts.authentication import SignedInRequest
from clusters.interventions import intervene
from clusters.models import Announcement, Cluster, Intervention, Node, QueueEntry
from clusters.snapshot import queue_page
from clusters.snapshot.capacity import Capacity, offers
from clusters.snapshot.node_list import NODE_SORTS, matching_nodes, partitions_of
from clusters.snapshot.visibility import QueueReader, is_grouped, jobs_on
from clusters.views.refresh import shared_by_refreshes, unless_unchanged
from clusters.words.job_states import NODE_STATES
from core.sorting import sort_list

PAGE_SIZE = 50
GRID_SIZE = 1000
QUEUE_REFRESH_SECONDS = 5
SHOWN_WAITING = 20
SHOWN_ON_NODE = 8
QUEUE_STATES = [("running", _("Running")), ("waiting", _("Pending or held")), ("held", _("Held"))]
# All that _announcements.html shows.
ANNOUNCED = attrgetter("text", "is_maintenance", "starts_at", "ends_at", "cluster_id", "nodes")
# They are applied to masked entries, so the order tells nothing that is hidden.
ON_NODE_SORTS = {
    "id": attrgetter("number"),
    "name": attrgetter("name"),
    "owner": attrgetter("owner"),
    "size": attrgetter("gpus", "cpus"),
    "ends": attrgetter("ends_by"),
}

Action = Intervention.Action


class InterventionForm(forms.Form):
    reason = forms.CharField(
        label=_("Reason"),
        max_length=300,
        help_text=_("This is recorded in the audit log, and e-mailed to those affected."),
    )
    action = forms.ChoiceField(widget=forms.HiddenInput)

    def __init__(self, actions: list[Action], data: Any) -> None:
        super().__init__(data)
        self.actions = actions
        self.fields["action"].choices = [(action.value, action.label) for action in actions]  # type: ignore[attr-defined]


@require_safe
def queue(request: SignedInRequest) -> HttpResponse:
    cluster, context = chosen_cluster(request)
    if not cluster:
        return render(request, "clusters/queue.html", context)
    reader = QueueReader(cluster, request.user)
    query = {name: str(text) for name, text in request.GET.items()}
    page, counts = queue_page.page_of(reader, query), reader.count_jobs()
    entries = [reader.masked(entry) for entry in page]
    appearance = queue_page.appearance(reader, entries, query)
    announcements = _announcements(request, cluster)
    context |= counts | {
        "announcements": announcements,
        "states": QUEUE_STATES,
        "page": page,
        "entries": entries,
        "appearance": appearance,
        "refresh_seconds": QUEUE_REFRESH_SECONDS,
        "reader": reader,
        "is_filtered": queue_page.is_filtered(query),
        "is_grouped": is_grouped(query),
        "partitions": [(name, name) for name in sorted(reader.counts.get("places", [])) if name],
    }
    announced = [ANNOUNCED(announcement) for announcement in announcements]
    shown = appearance, announced, counts, page.number, page.paginator.count, reader.hides, reader.me, reader.audience
    return unless_unchanged(
        request, cluster, shown, lambda tag: render(request, "clusters/queue.html", context | {"tag": tag})
    )


@require_safe
def nodes(request: SignedInRequest) -> HttpResponse:
    cluster, context = chosen_cluster(request)
    if cluster:
        reader, capacity = QueueReader(cluster, request.user), Capacity.of(cluster)
        reader.sight.require_nodes()
        is_grid = request.GET.get("view") == "grid"
        found = sort_list(request, matching_nodes(capacity.nodes, request.GET.dict()), NODE_SORTS)
        page = Paginator(found, GRID_SIZE if is_grid else PAGE_SIZE).get_page(request.GET.get("page"))
        context |= {
            "capacity": capacity,
            "page": page,
            "is_grid": is_grid,
            "states": NODE_STATES.items(),
            "partitions": [(name, name) for name in partitions_of(cluster)],
        }
        if not is_grid:
            context["rows"] = _with_their_jobs(reader, page)
            context["waiting"] = reader.shown(reader.find({"state": "waiting"})[:SHOWN_WAITING])
    return render(request, "clusters/nodes.html", context)


def _with_their_jobs(reader: QueueReader, nodes: Sequence[Node]) -> list[tuple[Node, list[QueueEntry], int]]:
    """Each with its first few, and the number of the others."""
    placed, rows = jobs_on(reader.cluster, [node.name for node in nodes]), []
    for node in nodes:
        jobs = reader.among(placed[node.name])
        rows.append((node, reader.shown(jobs[:SHOWN_ON_NODE]), len(jobs[SHOWN_ON_NODE:])))
    return rows


@require_http_methods(["GET", "HEAD", "POST"])
def node(request: SignedInRequest, slug: str, name: str) -> HttpResponse:
    """A node that has gone still has a page, since cloud nodes come and go."""
    cluster = get_object_or_404(Cluster.objects.visible_to(request.user).connected(), slug=slug)
    reader = QueueReader(cluster, request.user)
    reader.sight.require_nodes()
    context = {
        "name": name,
        "node": cluster.nodes.filter(name=name).first(),
        "entries": sort_list(request, reader.shown(jobs_on(cluster, [name])[name]), ON_NODE_SORTS),
        "announcements": [one for one in _announcements(request, cluster) if name in (one.nodes or [name])],
    }
    return _with_interventions(request, cluster, name, [Action.DRAIN, Action.RESUME], "clusters/node.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def queued_job(request: SignedInRequest, slug: str, job_id: str) -> HttpResponse:
    if not request.user.is_staff:
        raise PermissionDenied
    cluster = get_object_or_404(Cluster.objects.visible_to(request.user).connected(), slug=slug)
    reader, actions = QueueReader(cluster, request.user), [Action.HOLD, Action.RELEASE, Action.CANCEL]
    entries = reader.shown(reader.find({"job": job_id})[:PAGE_SIZE])
    context = {"job_id": job_id, "entries": entries, "reader": reader}
    return _with_interventions(request, cluster, job_id, actions, "clusters/queued_job.html", context)


@require_safe
def partitions(request: SignedInRequest) -> HttpResponse:
    cluster, context = chosen_cluster(request)
    return render(request, "clusters/partitions.html", context | {"offers": cluster and offers(cluster, request.user)})


def chosen_cluster(request: SignedInRequest) -> tuple[Cluster | None, dict[str, object]]:
    clusters, slug = _connected(request), request.GET.get("cluster")
    cluster = next((cluster for cluster in clusters if not slug or cluster.slug == slug), None)
    if slug and not cluster:
        raise Http404
    return cluster, {"cluster": cluster, "clusters": clusters}


def _connected(request: SignedInRequest) -> list[Cluster]:
    def read() -> list[Cluster]:
        return list(Cluster.objects.visible_to(request.user).connected().with_polls())

    return shared_by_refreshes(request, f"clusters:{request.user.is_staff}", read)


def _announcements(request: SignedInRequest, cluster: Cluster) -> list[Announcement]:
    """They are not kept with the snapshot, which stands still during the very outages that they tell of."""

    def read() -> list[Announcement]:
        return list(Announcement.objects.current(request.user).about(cluster).prefetch_related("cluster"))

    return shared_by_refreshes(request, f"announcements:{cluster.pk}:{request.user.is_staff}", read)


def _with_interventions(
    request: SignedInRequest,
    cluster: Cluster,
    target: str,
    actions: list[Action],
    template: str,
    context: dict[str, Any],
) -> HttpResponse:
    form = InterventionForm(actions, request.POST if request.method == "POST" else None)
    if form.is_bound and not request.user.is_staff:
        raise PermissionDenied
    if form.is_valid():
        intervene(request.user, cluster, target=target, **form.cleaned_data)
        return redirect(request.path)
    if request.user.is_staff:
        context |= {"form": form, "past": cluster.interventions.filter(target=target).select_related("actor")[:5]}
    return render(request, template, context | {"cluster": cluster})
