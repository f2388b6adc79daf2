from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from accounts.models import Project, User
from clusters.models import Cluster
from clusters.models.cluster import validate_account
from core.errors import Conflict
from core.refusals import shown_in
from storage.models.project_folders import validate_folder_name
from storage.project_folders.asking import ask_for_folder, clusters_with_folders


class FolderForm(forms.Form):
    cluster = forms.ModelChoiceField(Cluster.objects.none(), label=_("Cluster"), to_field_name="slug", empty_label=None)
    name = forms.CharField(label=_("Folder name"), max_length=50, validators=[validate_folder_name])
    group = forms.CharField(
        label=_("Unix group"),
        required=False,
        max_length=64,
        validators=[validate_account],
        help_text=_("Leave it empty to use the project's own group, or to have one made."),
    )

    def __init__(self, actor: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["cluster"].queryset = clusters_with_folders()  # type: ignore[attr-defined]
        if not actor.is_staff:
            del self.fields["group"]


@require_http_methods(["GET", "HEAD", "POST"])
def ask(request: SignedInRequest, slug: str) -> HttpResponse:
    project = get_object_or_404(Project.objects.known_as(slug))
    if not project.is_managed_by(request.user):
        raise PermissionDenied
    initial = {"name": project.slug, "cluster": request.GET.get("cluster")}
    form = FolderForm(request.user, request.POST or None, initial=initial)
    if form.is_valid():
        try:
            with shown_in(form):
                ask_for_folder(project, actor=request.user, **form.cleaned_data)
                return redirect(project)
        except Conflict as conflict:
            form.add_error(None, str(conflict))
    return render(request, "storage/project_folder.html", {"project": project, "form": form})
