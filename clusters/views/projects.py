from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from accounts.models import Project
from clusters.access.projects import save_project
from clusters.views.project_form import ProjectForm
from core.editing import sent_once
from core.refusals import shown_in
from core.staff import staff_only


@contextmanager
def locked_on_post(request: SignedInRequest, slug: str) -> Iterator[Project]:
    """The project of that short name, or that had it. What a sent form is checked against holds until it is saved."""
    found = Project.objects.known_as(slug)
    if request.method != "POST":
        yield get_object_or_404(found)
        return
    with transaction.atomic():
        yield get_object_or_404(found.select_for_update())


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def edit(request: SignedInRequest, slug: str = "") -> HttpResponse:
    if not slug:
        return _edit(request, Project(), gettext("New project"), reverse("projects"))
    with locked_on_post(request, slug) as project:
        return _edit(request, project, gettext("Edit %s") % project, project.get_absolute_url())


def _edit(request: SignedInRequest, project: Project, title: str, back: str) -> HttpResponse:
    form = ProjectForm(request.POST or None, instance=project)
    if form.is_valid():
        with shown_in(form):
            save_project(
                project, request.user, form.cleaned_data["coordinated_by"], form.project_partitions, form.accounts
            )
            messages.success(request, gettext("%(project)s has been saved.") % {"project": project})
            return redirect(project)
    return render(request, "clusters/project_edit.html", {"form": form, "title": title, "back": back})
