from django.contrib.auth.decorators import login_not_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.authentication import SignedInRequest
from clusters.models import Cluster
from clusters.snapshot.capacity import composing_login, offers
from clusters.snapshot.privacy import Sight
from clusters.views.status import chosen_cluster
from jobs.composer.context import ComposerContext
from jobs.composer.openings import openings
from jobs.models import Job

RECENT = 6
PAGE_SIZE = 50


@login_not_required
@require_safe
def home(request: HttpRequest) -> HttpResponse:
    user = request.user
    if not user.is_authenticated:
        return render(request, "welcome.html")
    context = {
        "logins": list(user.login_on.values()),
        "jobs": Job.objects.visible_to(user).prefetch_related("cluster")[:RECENT],
        "clusters": [(cluster, offers(cluster, user)) for cluster in Cluster.objects.connected().with_polls()],
        "described": Cluster.objects.filter(is_connected=False),
    }
    return render(request, "jobs/home.html", context)


@require_safe
def run_now(request: SignedInRequest) -> HttpResponse:
    cluster, context = chosen_cluster(request)
    if cluster and (login := composing_login(cluster, request.user)):
        Sight(cluster, request.user).require_nodes()
        capacity, found = openings(ComposerContext(login))
        context |= {"capacity": capacity, "page": Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))}
    return render(request, "jobs/run_now.html", context)
