"""Retiring a cluster after a preview, bringing it back, and removing it."""

from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from accounts.authentication import SignedInRequest
from clusters.models import Closure, Cluster, Login
from clusters.setup import retirement
from core.editing import sent_once
from core.errors import Conflict
from core.staff import staff_only
from jobs.tracking.retirement import never_sent


@dataclass(frozen=True)
class Preview:
    """What retiring a cluster would touch."""

    unsent_jobs: int
    queued_jobs: int
    open_accounts: int
    unfinished_closures: int
    projects: list[str]
    can_be_removed: bool

    @classmethod
    def of(cls, cluster: Cluster) -> "Preview":
        unsent = never_sent(cluster).count()
        return cls(
            unsent_jobs=unsent,
            queued_jobs=cluster.jobs.unfinished().count() - unsent,
            open_accounts=cluster.logins.filter(state__in=[Login.State.EXISTS, Login.State.READY]).count(),
            unfinished_closures=Closure.objects.filter(login__cluster=cluster, login__user__is_active=False).count(),
            projects=sorted(set(cluster.project_partitions.values_list("project__slug", flat=True))),
            can_be_removed=not retirement.why_it_must_stay(cluster),
        )


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def retire(request: SignedInRequest, slug: str) -> HttpResponse:
    cluster = _cluster(slug)
    if request.method == "POST":
        retirement.retire(cluster, request.user, is_switched_off="is_switched_off" in request.POST)
        messages.success(request, _("%s is retired.") % cluster)
        return redirect(cluster)
    context = {"cluster": cluster, "preview": Preview.of(cluster), "must_stay": retirement.why_it_must_stay(cluster)}
    return render(request, "console/clusters/retire.html", context)


@require_POST
@staff_only
@sent_once
def bring_back(request: SignedInRequest, slug: str) -> HttpResponse:
    cluster = _cluster(slug)
    retirement.bring_back(cluster, request.user)
    messages.success(request, _("%s is back in use.") % cluster)
    return redirect(cluster)


@require_POST
@staff_only
@sent_once
def remove(request: SignedInRequest, slug: str) -> HttpResponse:
    cluster = _cluster(slug)
    try:
        retirement.remove(cluster, request.user)
    except Conflict as refusal:
        messages.error(request, str(refusal))
        return redirect(cluster)
    messages.success(request, _("%s is removed.") % cluster)
    return redirect("upkeep")


def _cluster(slug: str) -> Cluster:
    return get_object_or_404(Cluster.objects.managed(), slug=slug)
