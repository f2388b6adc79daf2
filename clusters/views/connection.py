"""Staff confirm a cluster's host key, read what to run on it, and check the result."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from accounts.authentication import SignedInRequest
from clusters.connections import unconfirmed_host_key
from clusters.models import Cluster
from clusters.setup import host_keys, instructions, settings
from clusters.setup.helper_archive import helper_archive
from clusters.shell import ClusterError
from clusters.snapshot.capacity import Capacity
from core.staff import staff_only


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
def connection(request: SignedInRequest, slug: str) -> HttpResponse:
    cluster, context = _cluster(slug), dict[str, object]()
    if "give-logins" in request.POST:
        settings.give_logins(cluster, request.user)
        return redirect(request.path)
    needs_key = cluster.refused_host_key or not cluster.host_keys or (cluster.jump_host and not cluster.jump_host_keys)
    if needs_key and not getattr(request, "htmx", False):
        try:
            offered = unconfirmed_host_key(cluster)
        except ClusterError as error:
            context["error"] = error
        else:
            if "add" in request.POST:
                host_keys.add_login_node(cluster, request.user, offered, request.POST["add"])
                return redirect(request.path)
            if "confirm" in request.POST:
                host_keys.confirm(cluster, request.user, offered, request.POST["confirm"])
                return redirect(request.path)
            context |= {"offer": offered, "other_node": offered or host_keys.last_refused(cluster)}
    if "check" in request.POST and not cluster.is_retired:
        context["findings"] = settings.check_now(cluster, request.user)
    is_hidden = cluster.hidden_since or cluster.is_retired
    context |= {
        "cluster": cluster,
        "needs_key": needs_key,
        "steps": instructions.steps(cluster),
        "capacity": Capacity(list(cluster.nodes.all())),
        "left_out": 0 if is_hidden else len(settings.approved_without_login(cluster)),
    }
    return render(request, "clusters/connection.html", context)


@require_safe
@staff_only
def helper(request: SignedInRequest) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="cluster-portal-helper"'}
    return HttpResponse(helper_archive(), "application/octet-stream", headers=headers)


def _cluster(slug: str) -> Cluster:
    """A retired one too: a suspension cannot reach it while its new host key waits to be confirmed."""
    return get_object_or_404(Cluster.objects.managed().filter(is_switched_off=False), slug=slug)
