"""Downloads and uploads."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpResponse, JsonResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from accounts.authentication import SignedInRequest
from clusters.shell import ClusterError
from core import lossless
from files import changes, downloads, writing
from files.paths import RemotePath
from files.previews.document import picture_type
from files.views.places import agreed_to, at_place, login_of, status_for, words_for


@require_safe
@at_place
def download(request: SignedInRequest, place: RemotePath) -> HttpResponseBase:
    """Never as anything that a browser would run."""
    sent = downloads.start_download(place)
    picture = picture_type(sent.entry) if "shown" in request.GET and sent.entry.is_file else None
    name = f"{place.name.strip('/') or 'root'}.zip" if sent.entry.is_folder else place.name
    headers: dict[str, Any] = {
        "Content-Disposition": content_disposition_header(not picture, lossless.legible(name)),
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "Content-Encoding": "identity",  # Or it would be gzipped, slowly, and lose its length.
        **({"Content-Length": sent.entry.size} if sent.entry.is_file else {}),
    }
    return StreamingHttpResponse(sent.pieces, picture or "application/octet-stream", headers=headers)


@require_POST
def upload(request: SignedInRequest) -> HttpResponse:
    """The body is the file itself, which is passed on to the cluster as it arrives. `check` sends none."""
    login, length = login_of(request), request.headers.get("Content-Length", "")
    if request.content_type != "application/octet-stream" or not length.isdecimal():
        return JsonResponse({"code": "invalid", "detail": _("Send the file as the body, with its length.")}, status=400)
    try:
        place = RemotePath.typed(login, request.GET.get("path", "")).named("./" + request.GET.get("name", ""))
        if "check" in request.GET:
            changes.check_free(place)
        else:
            changes.upload(
                place, request.read, int(length), agreed=agreed_to(request.GET, "replace", otherwise=writing.NOTHING)
            )
    except (ValidationError, ClusterError) as problem:
        refusal = {name: getattr(problem, name, "") for name in ("code", "stamp")} | {"detail": words_for(problem)}
        return JsonResponse(refusal, status=status_for(problem))
    return HttpResponse(status=204)
