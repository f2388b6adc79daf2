from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.authentication import SignedInRequest
from accounts.models import User
from clusters.models import Cluster
from clusters.snapshot.capacity import composing_login, offers
from clusters.snapshot.privacy import Sight
from clusters.views.status import chosen_cluster
from core.sorting import SortKey, sort_list
from jobs.composer.context import ComposerContext
from jobs.composer.openings import Opening, openings
from jobs.home import duties
from jobs.home.own_jobs import own_jobs

PAGE_SIZE = 50
OPENING_SORTS: dict[str, SortKey[Opening]] = {
    "name": lambda opening: opening.node.name,
    "gpus": lambda opening: opening.node.count_gpus(None, free=True),
    "cpus": lambda opening: opening.node.free_cpus,
    "memory": lambda opening: opening.node.free_memory_mib,
}


@login_not_required
@require_safe
def home(request: HttpRequest) -> HttpResponse:
    user = request.user
    if not user.is_authenticated:
        return render(request, "welcome.html")
    # The two parts refresh at their own pace, and a refresh works out only the part that asked.
    part = request.headers.get("HX-Trigger")
    context = {"part": part}
    if part != "duties":
        context |= _work(user)
    if part != "live":
        context |= _duties(user)
    return render(request, "jobs/home.html", context)


def _work(user: User) -> dict[str, Any]:
    clusters = Cluster.objects.visible_to(user)
    logins = list(user.login_on.values())
    return {
        "logins": logins,
        "can_run": any(login.is_ready for login in logins),
        "own": own_jobs(user) if logins else None,
        "clusters": [(cluster, offers(cluster, user)) for cluster in clusters.connected().with_polls()],
        "described": clusters.filter(is_connected=False),
    }


def _duties(user: User) -> dict[str, Any]:
    return {
        "inbox": duties.inbox_of(user) if user.is_approver else None,
        "group": duties.group_of(user) if user.is_supervisor else None,
        "cluster_tasks": duties.cluster_tasks() if user.is_staff else [],
    }


@require_safe
def run_now(request: SignedInRequest) -> HttpResponse:
    cluster, context = chosen_cluster(request)
    if cluster and (login := composing_login(cluster, request.user)):
        Sight(cluster, request.user).require_nodes()
        capacity, found = openings(ComposerContext(login))
        found = sort_list(request, found, OPENING_SORTS)
        context |= {"capacity": capacity, "page": Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))}
    return render(request, "jobs/run_now.html", context)
