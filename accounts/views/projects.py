from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from accounts import memberships
from accounts.authentication import SignedInRequest
from accounts.forms.decisions import AccessRequestForm
from accounts.models import Project


@require_safe
def projects(request: SignedInRequest) -> HttpResponse:
    latest = {membership.project_id: membership for membership in request.user.memberships.order_by("created_at")}
    rows = [
        (project, latest.get(project.pk)) for project in Project.objects.prefetch_related("coordinators", "partitions")
    ]
    return render(request, "accounts/projects.html", {"rows": rows})


@require_http_methods(["GET", "HEAD", "POST"])
def project(request: SignedInRequest, slug: str) -> HttpResponse:
    project = get_object_or_404(Project, slug=slug)
    form = AccessRequestForm(request.POST or None)
    if form.is_valid():
        membership = memberships.request_access(project, request.user, form.cleaned_data["reason"])
        messages.success(request, _("Your request is sent. You will get a mail when it is decided."))
        return redirect(membership)
    manages = project.is_managed_by(request.user)
    context = {
        "project": project,
        "form": form,
        "mine": project.memberships.filter(user=request.user).first(),
        "manages": manages,
        "members": project.memberships.open().select_related("user").order_by("-state", "user__name")
        if manages
        else [],
    }
    return render(request, "accounts/project.html", context)
