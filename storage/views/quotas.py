from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from accounts.authentication import SignedInRequest
from files.views.places import login_of
from storage.quotas import checks


@require_POST
def check(request: SignedInRequest) -> HttpResponse:
    cluster = login_of(request).cluster
    checks.ask(cluster, request.user)
    if getattr(request, "htmx", False):
        return HttpResponse(status=204)
    return redirect(reverse("storage", query={"cluster": cluster.slug}))


@require_safe
def warnings(request: SignedInRequest) -> HttpResponse:
    """The part of Home and of the composer that refreshes while a check is awaited."""
    return render(request, "storage/_warnings.html", {"cluster": login_of(request).cluster})
