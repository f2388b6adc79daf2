"""What can be done to the entries that are selected in a folder, or to one of them."""

from typing import Any
from urllib.parse import unquote

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from accounts.authentication import SignedInRequest
from accounts.models import User
from clusters.models import Cluster
from core.editing import sent_once
from core.errors import Conflict
from files.models import Operation
from files.operations import services
from files.paths import RemotePath
from files.transfers import orders
from files.views.places import at_place, render_page, words_for


class OperationForm(forms.Form):
    kind = forms.ChoiceField(choices=[(kind, kind) for kind in services.ASKED_KINDS])
    to = forms.CharField(required=False, strip=False)
    to_cluster = forms.ModelChoiceField(Cluster.objects.none(), to_field_name="slug", required=False)
    if_exists = forms.TypedChoiceField(choices=Operation.IfExists, required=False, empty_value=Operation.IfExists.SKIP)
    encoding = forms.ChoiceField(choices=services.ENCODINGS, required=False)

    def __init__(self, data: QueryDict, person: User) -> None:
        super().__init__(data)
        self.fields["to_cluster"].queryset = Cluster.objects.visible_to(person)  # type: ignore[attr-defined]


@require_POST
@sent_once
@at_place
def start(request: SignedInRequest, folder: RemotePath) -> HttpResponse:
    names, form = _selected_in(request), OperationForm(request.POST, request.user)
    if not form.is_valid():
        raise ValidationError(_("This request could not be read."))
    not_folders = [unquote(value) for value in request.POST.getlist("entry") if not value.endswith("/")]
    try:
        services.start_operation(folder=folder, names=names, not_folders=not_folders, **form.cleaned_data)
    except (ValidationError, Conflict) as problem:
        messages.error(request, words_for(problem))
    return redirect(_back_to(request, folder))


@require_POST
@at_place
def download(request: SignedInRequest, folder: RemotePath) -> HttpResponse:
    """One entry alone has an address of its own, at which a file can be resumed."""
    names = services.checked_names(_selected_in(request))
    if len(names) == 1:
        return redirect(reverse("files-download") + (folder / names[0]).query)
    return orders.download(request, folder, orders.Reader.PAGE, names=names)


@require_safe
@at_place
def delete(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    with place.opened() as files:
        return render_page(request, place.login, "delete", place, entry=files.describe(place.path, follow=False))


@require_safe
@at_place
def unpack(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    context: dict[str, Any] = {
        "to": place.parent / services.ARCHIVE.sub("", place.name),
        "is_zip": place.name.lower().endswith(".zip"),
        "if_exists": Operation.IfExists.choices,
        "encodings": services.ENCODINGS.items(),
    }
    return render_page(request, place.login, "unpack", place, **context)


def _selected_in(request: SignedInRequest) -> list[str]:
    """Names come percent-encoded, because a browser rewrites the line breaks in a form. A folder's ends in a slash."""
    return [unquote(value.removesuffix("/")) for value in request.POST.getlist("entry")]


def _back_to(request: SignedInRequest, folder: RemotePath) -> str:
    """With the same order, filter and page."""
    kept = request.GET.copy()
    for name in ("cluster", "path"):
        kept.pop(name, None)
    return folder.get_absolute_url() + (f"&{kept.urlencode()}" if kept else "")
