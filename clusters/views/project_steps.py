"""The pages on which staff hand a project over, archive it and restore it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from accounts.forms.picker import PeopleField
from accounts.models import Project, User
from clusters.access import archiving, projects
from clusters.views.projects import locked_on_post
from core.editing import sent_once
from core.errors import Conflict
from core.staff import staff_only


class PreviewedForm(forms.Form):
    """It carries the `version` of what its page showed. If that no longer holds, it comes back with the new one."""

    version = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, request: SignedInRequest, version: str) -> None:
        super().__init__(request.POST if request.method == "POST" else None, initial={"version": version})

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("version") != self.initial["version"]:
            self.data = self.data.copy()  # type: ignore[attr-defined]
            self.data["version"] = self.initial["version"]
            words = _("The project changed while this page was open, so nothing was done. Check it, and confirm again.")
            raise forms.ValidationError(words)
        return self.cleaned_data


class HandOverForm(PreviewedForm):
    coordinators = PeopleField(label=_("New coordinators"))


class ArchiveForm(PreviewedForm):
    reason = forms.CharField(
        label=_("Reason"),
        max_length=300,
        help_text=_("It is sent to the people concerned, and shown on the project's page."),
    )


class RestoreForm(PreviewedForm):
    leave_out = forms.Field(widget=forms.MultipleHiddenInput, required=False)

    def left_out(self, preview: archiving.RestorePreview) -> list[User]:
        people = (access.membership.user for access in preview.returning)
        return [person for person in people if person.username in self.cleaned_data["leave_out"]]


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def hand_over(request: SignedInRequest, slug: str) -> HttpResponse:
    with locked_on_post(request, slug) as project:
        present = list(project.coordinators.order_by("pk"))
        form = HandOverForm(request, " ".join(str(person.pk) for person in present))
        if form.is_valid():
            projects.hand_over(project, request.user, form.cleaned_data["coordinators"])
            return _done(request, project, gettext("%(project)s has been handed over."))
    return render(request, "clusters/project_hand_over.html", {"project": project, "form": form})


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def archive(request: SignedInRequest, slug: str) -> HttpResponse:
    with locked_on_post(request, slug) as project:
        try:
            preview = archiving.preview_archive(project)
        except Conflict as error:
            return _too_late(request, project, error)
        form = ArchiveForm(request, preview.version)
        if form.is_valid():
            archiving.archive(project, request.user, form.cleaned_data["reason"], preview.version)
            return _done(request, project, gettext("%(project)s has been archived."))
    return render(request, "clusters/project_archive.html", {"project": project, "form": form, "preview": preview})


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def restore(request: SignedInRequest, slug: str) -> HttpResponse:
    with locked_on_post(request, slug) as project:
        try:
            preview = archiving.preview_restore(project)
        except Conflict as error:
            return _too_late(request, project, error)
        form = RestoreForm(request, preview.version)
        if form.is_valid():
            archiving.restore(project, request.user, form.left_out(preview), preview.version)
            return _done(request, project, gettext("%(project)s has been restored."))
    return render(request, "clusters/project_restore.html", {"project": project, "form": form, "preview": preview})


def _done(request: SignedInRequest, project: Project, words: str) -> HttpResponse:
    messages.success(request, words % {"project": project})
    return redirect(project)


def _too_late(request: SignedInRequest, project: Project, error: Conflict) -> HttpResponse:
    messages.info(request, str(error))
    return redirect(project)
