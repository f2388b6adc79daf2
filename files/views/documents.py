"""A file's own page: its preview, its text in the editor, or its end as it grows."""

from collections.abc import Callable
from typing import Any

from csp.decorators import csp_update
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts.authentication import SignedInRequest
from clusters.shell import ClusterError
from clusters.ssh.sftp import Entry
from core.lossless import legible
from files import changes, editing, scripts, writing
from files.paths import RemotePath
from files.previews import kinds
from files.previews.document import read_document
from files.reading import require_regular
from files.views.places import Problem, agreed_to, at_place, login_of, render_page, status_for, words_for

# A notebook's pictures are in the notebook.
embeds_pictures: Callable[..., Any] = csp_update({"img-src": ["'self'", "data:"]})


def show(request: SignedInRequest, place: RemotePath, entry: Entry) -> HttpResponse:
    require_regular(place, entry)
    kind, view = kinds.kind_of(place), request.GET.get("view")
    context: dict[str, Any] = {"entry": entry, "kind": kind, "can_follow": kind in (None, kinds.TABLE)}
    if view == "follow":
        return render_page(request, place.login, "follow", place, view=view, **context)
    if kind and (not kind.is_text or (entry.size and view != "text")):
        preview: HttpResponse = _preview(request, place, context)
        return preview
    with place.opened() as files:
        document = read_document(files, place, entry)
    context |= {"view": "text", "document": document, "is_script": scripts.is_script(place, document)}
    if document.can_edit:
        return render_page(request, place.login, "edit", place, text=document.text, version=document.version, **context)
    return render_page(request, place.login, "file", place, **context)


@embeds_pictures
def _preview(request: SignedInRequest, place: RemotePath, context: dict[str, Any]) -> HttpResponse:
    try:
        context["preview"] = context["kind"].preview(place, context["entry"])
    except ValidationError as problem:
        context["no_preview"] = words_for(problem)
    response = render_page(request, place.login, "preview", place, view="preview", **context)
    response["X-DNS-Prefetch-Control"] = "off"  # Or the hosts that it links to would be looked up.
    return response


@require_POST
def save(request: SignedInRequest) -> HttpResponse:
    """Whatever goes wrong, the answer has the text in it."""
    login, place, data = login_of(request), None, request.POST
    text, version, for_unix = data.get("text", ""), data.get("version", ""), "for_unix" in data
    try:
        place = RemotePath.typed(login, request.GET.get("path", ""))
        if "copy" in data:
            place = editing.save_copy(place, text, for_unix=for_unix)
            said = _("Your text is saved as %(path)s.") % {"path": place}
        else:
            agreed = agreed_to(data, "regardless", otherwise="")
            said = editing.save_text(place, text, version, agreed=agreed, for_unix=for_unix)
    except (ValidationError, ClusterError) as problem:
        context: dict[str, Any] = {"text": text, "version": version, "for_unix": for_unix} | _refusal(problem)
        return render_page(request, login, "edit", place, status=status_for(problem), **context)
    messages.success(request, legible(said))
    return redirect(place.get_absolute_url() + ("&view=text" if kinds.kind_of(place) else ""))


def _refusal(problem: Problem) -> dict[str, Any]:
    return {
        "problem": words_for(problem),
        "question": problem if isinstance(problem, writing.NeedsAgreement) else None,
        "is_in_use": getattr(problem, "code", "") == writing.IN_USE,
    }


@require_POST
@at_place
def executable(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    is_executable = "off" not in request.POST
    changes.set_executable(place, is_executable=is_executable)
    words = _("%(path)s is now executable.") if is_executable else _("%(path)s is no longer executable.")
    messages.success(request, legible(words % {"path": place}))
    return redirect(place)
