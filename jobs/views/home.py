from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from clusters.capacity import offers
from clusters.models import Cluster
from jobs.models import Job

RECENT = 6


@login_not_required
@require_safe
def home(request: HttpRequest) -> HttpResponse:
    user = request.user
    if not user.is_authenticated:
        return render(request, "welcome.html")
    context = {
        "logins": user.logins.select_related("cluster"),
        "jobs": Job.objects.visible_to(user).prefetch_related("cluster")[:RECENT],
        "clusters": [(cluster, offers(cluster, user)) for cluster in Cluster.objects.connected()],
        "described": Cluster.objects.filter(is_connected=False),
    }
    return render(request, "jobs/home.html", context)
