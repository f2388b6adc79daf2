from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST

from accounts.authentication import SignedInRequest
from accounts.models import Project
from clusters.models import Login
from core.editing import sent_once
from core.refusals import shown_in
from files.paths import RemotePath
from files.views.places import at_place, render_page
from storage.models import ProjectFolder, Share
from storage.sharing import recipients, services
from storage.sharing.reach import Access, read_reach


class ShareForm(forms.Form):
    colleague = forms.CharField(
        label=_("A colleague's login"),
        required=False,
        max_length=64,
        help_text=_("The name with which they log in to this cluster."),
        widget=forms.TextInput({"list": "colleagues", "autocapitalize": "none", "autocomplete": "off"}),
    )
    project = forms.ModelChoiceField(
        Project.objects.none(), label=_("Or one of your projects"), required=False, to_field_name="slug"
    )
    access = forms.ChoiceField(
        label=_("They may"),
        choices=[(one.value, one.label) for one in (Access.READ, Access.WRITE)],
        initial=Access.READ,
        widget=forms.RadioSelect,
    )

    def __init__(self, owner: Login, *args: Any) -> None:
        super().__init__(*args)
        if projects := [project.pk for project in recipients.project_groups(owner)]:
            self.fields["project"].queryset = Project.objects.filter(pk__in=projects)  # type: ignore[attr-defined]
        else:
            del self.fields["project"]


@require_http_methods(["GET", "HEAD", "POST"])
@at_place
def share(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    form = ShareForm(place.login, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with shown_in(form):
            colleague, project, access = map(form.cleaned_data.get, ("colleague", "project", "access"))
            services.share_folder(place, colleague=colleague or "", project=project, can_write=access == Access.WRITE)
            return redirect(reverse("share") + place.query)
    return _show(request, place, form)


@require_POST
@sent_once
def take_back(request: SignedInRequest, pk: str) -> HttpResponse:
    given = get_object_or_404(Share.objects.given_by(request.user), pk=pk)
    services.take_back(given, request.user)
    return redirect(
        given if "here" in request.POST else reverse("storage", query={"cluster": given.owner.cluster.slug})
    )


def _show(request: SignedInRequest, place: RemotePath, form: ShareForm) -> HttpResponse:
    """The shares are read first, so that none is called settled beside a reading from before it was."""
    login, reach, problem = place.login, None, ""
    given = list(Share.objects.given_by(request.user).filter(owner=login))
    try:
        reach = read_reach(place)
    except ValidationError as error:
        problem = error.messages[0]
    shares = [one for one in given if one.path == (reach.path if reach else place.path)]
    if shares and not reach:
        services.check_soon(login)
    folders = ProjectFolder.objects.open_to(request.user).filter(cluster=login.cluster).select_related()
    context: dict[str, Any] = {
        "form": form,
        "reach": reach,
        "problem": problem,
        "shares": shares,
        "is_settled": not any(one.is_under_way for one in shares),
        "is_refused": not reach or reach.obstacle or any(one.reason and not one.is_given for one in shares),
        "can_be_mended": any(one.reason.get("cause") in ("exposes", "umask") for one in shares),
        "suggestions": recipients.suggestions(login),
        "folders": folders,
        "is_of_project": any(folder.path == place.path for folder in folders),
    }
    return render_page(request, login, "share", place, **context)
