"""The end of a file as it grows. The page's script is the one that follows a job's output."""

from django.core.exceptions import ValidationError
from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from accounts.authentication import SignedInRequest
from clusters.shell import ClusterError
from files import logs
from files.paths import RemotePath
from files.views.places import login_of, words_for
from jobs.views.output import SHOWN_BYTES


@never_cache
@require_safe
def log(request: SignedInRequest) -> HttpResponse:
    login = login_of(request)
    try:
        place = RemotePath.typed(login, request.GET.get("path", ""))
        reading = logs.read_log(place, None, limit=SHOWN_BYTES)
    except (ValidationError, ClusterError) as problem:
        return render(request, "files/_log.html", {"problem": words_for(problem)})
    return render(request, "files/_log.html", {"place": place, "chunk": reading.chunk, "screen": reading.for_a_page})


@never_cache
@require_safe
def new_lines(request: SignedInRequest) -> HttpResponse:
    """A problem takes the place of the unfinished line, and the page goes on asking: a rotated log comes back."""
    login, position = login_of(request), request.GET.get("offset", "")
    number, _dot, mark = position.partition(".")
    try:
        place = RemotePath.typed(login, request.GET.get("path", ""))
        reading = logs.read_log(place, int(number[:18]) if number.isdecimal() else 0, mark, SHOWN_BYTES)
    except (ValidationError, ClusterError) as problem:
        return JsonResponse({"text": "", "line": f"[{words_for(problem)}]", "next": position})
    if reading.chunk.size > reading.chunk.end:  # It grows faster than anyone reads.
        return JsonResponse({"again": True})
    news = reading.for_a_page
    if reading.is_restarted:
        notice = _("The file was truncated or replaced. This is its new start.")
        news["text"] = f"\n[{notice}]\n{news['text']}"
    return JsonResponse(news)
