"""A file's own page, and what can be done from it."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts.authentication import SignedInRequest
from clusters.shell import ClusterError
from clusters.ssh.sftp import Entry
from files import changes, editing, writing
from files.paths import RemotePath
from files.previews.document import read_document
from files.views.places import agreed_to, at_place, login_of, render_page, status_for, words_for


def show(request: SignedInRequest, place: RemotePath, entry: Entry) -> HttpResponse:
    with place.opened() as files:
        document = read_document(files, place, entry)
    if document.can_edit and not document.is_picture:
        return render_page(
            request, place.login, "edit", place, document=document, text=document.text, version=document.version
        )
    return render_page(request, place.login, "file", place, document=document)


@require_POST
def save(request: SignedInRequest) -> HttpResponse:
    """Whatever goes wrong, the answer has the text in it."""
    login, place, data = login_of(request), None, request.POST
    text, version, for_unix = data.get("text", ""), data.get("version", ""), "for_unix" in data
    try:
        place = RemotePath.typed(login, request.GET.get("path", ""))
        agreed = agreed_to(data, "regardless", otherwise="")
        messages.success(request, editing.save_text(place, text, version, agreed=agreed, for_unix=for_unix))
    except (ValidationError, ClusterError) as problem:
        context = {"text": text, "version": version, "for_unix": for_unix, "problem": words_for(problem)}
        question = problem if isinstance(problem, writing.NeedsAgreement) else None
        return render_page(request, login, "edit", place, question=question, status=status_for(problem), **context)
    return redirect(place)


@require_POST
@at_place
def executable(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    is_executable = "off" not in request.POST
    changes.set_executable(place, is_executable=is_executable)
    words = _("%(path)s is now executable.") if is_executable else _("%(path)s is no longer executable.")
    messages.success(request, words % {"path": place})
    return redirect(place)
