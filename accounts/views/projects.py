from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from accounts.approvals import memberships
from accounts.authentication import SignedInRequest
from accounts.forms.decisions import AccessRequestForm, AddMembersForm
from accounts.models import Project

PAGE_SIZE = 100


@require_safe
def projects(request: SignedInRequest) -> HttpResponse:
    latest = {membership.project_id: membership for membership in request.user.memberships.order_by("created_at")}
    rows = [
        (project, latest.get(project.pk)) for project in Project.objects.prefetch_related("coordinators", "partitions")
    ]
    return render(request, "accounts/projects.html", {"rows": rows})


@require_http_methods(["GET", "HEAD", "POST"])
def project(request: SignedInRequest, slug: str) -> HttpResponse:
    project = get_object_or_404(Project.objects.prefetch_related("partitions"), slug=slug)
    is_adding, manages = "add" in request.POST, project.is_managed_by(request.user)
    form = AccessRequestForm(None if is_adding else request.POST or None)
    if form.is_valid():
        membership = memberships.request_access(project, request.user, form.cleaned_data["reason"])
        messages.success(request, _("Your request is saved. You will get an e-mail when it is decided."))
        return redirect(membership)
    if is_adding and not manages:
        raise PermissionDenied
    additions = AddMembersForm(request.POST if is_adding else None)
    if additions.is_valid():
        _add_members(request, project, additions)
        return redirect(project)
    members = project.memberships.open().select_related("user").order_by("-state", "user__name", "pk")
    context = {
        "project": project,
        "form": form,
        "additions": additions,
        "mine": project.memberships.filter(user=request.user).first(),
        "manages": manages,
        "page": manages and Paginator(members, PAGE_SIZE).get_page(request.GET.get("page")),
    }
    return render(request, "accounts/project.html", context)


def _add_members(request: SignedInRequest, project: Project, form: AddMembersForm) -> None:
    for person in form.cleaned_data["people"]:
        if person == request.user:
            messages.warning(request, _("You cannot add yourself. Request access, and another approver will decide."))
        elif not project.memberships.granted().filter(user=person).exists():
            memberships.add_member(project, request.user, person, form.cleaned_data["ends_on"])
