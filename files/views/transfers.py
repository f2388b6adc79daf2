"""Downloads and uploads. The gateway moves their bytes, and comes back here with any outcome that needs words."""

import json
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import ValidationError
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.utils import translation
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe

from accounts.authentication import SignedInRequest
from clusters.models import Login
from clusters.shell import ClusterError
from files import writing
from files.api import outcomes as api
from files.paths import RemotePath
from files.previews.document import PICTURES
from files.transfers import orders, outcomes, uploads
from files.transfers.orders import Memo, Reader
from files.views.places import Problem, agreed_to, at_place, login_of, render_page, status_for, words_for
from interactive.views.gateway import require_the_gateway

STATUSES = {outcomes.OTHER_VERSION: 412, outcomes.PAST_THE_END: 416}


@require_safe
@at_place
def download(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    """Never as anything that a browser would run."""
    shown_as = PICTURES.get(place.suffix) if "shown" in request.GET else None
    return orders.download(request, place, Reader.PAGE, shown_as=shown_as)


@require_POST
def upload(request: SignedInRequest) -> HttpResponse:
    """The body is the file itself. `check` sends none."""
    login, length = login_of(request), orders.length_of(request)
    if request.content_type != orders.BYTES or length is None:
        return JsonResponse({"code": "invalid", "detail": _("Send the file as the body, with its length.")}, status=400)
    try:
        place = RemotePath.typed(login, request.GET.get("path", "")).named("./" + request.GET.get("name", ""))
        if "check" in request.GET:
            return orders.check_free(place, Reader.SCRIPT)
        return orders.upload(place, Reader.SCRIPT, length, agreed_to(request.GET, "replace", otherwise=writing.NOTHING))
    except (ValidationError, ClusterError) as problem:
        return _for_a_script(problem)


@csrf_exempt
@login_not_required
@never_cache
def ended(request: SignedInRequest) -> HttpResponse:
    """The gateway passes this answer on, as the answer to the request that it was given an order for."""
    require_the_gateway(request)
    asked = json.loads(request.body)
    memo, report = Memo(**asked["memo"]), asked["report"]
    place = RemotePath(get_object_or_404(Login, pk=memo.login), memo.home, memo.path)
    request.user = place.login.user
    translation.activate(memo.language)
    if memo.upload:
        uploads.note_outcome(memo.upload, report)
    return api.success(report, place) or _refusal(request, memo, place, report)


def _refusal(request: SignedInRequest, memo: Memo, place: RemotePath, report: dict[str, Any]) -> HttpResponse:
    problem = outcomes.problem_in(report, place)
    if memo.reader == Reader.PAGE:
        words, status = words_for(problem), status_for(problem)
        response = render_page(request, place.login, "problem", place, problem=words, status=status)
    else:
        response = api.refusal(problem) if memo.reader == Reader.API else _for_a_script(problem)
    response.status_code = STATUSES.get(report["outcome"], response.status_code)
    if report["outcome"] == outcomes.PAST_THE_END:
        response["Content-Range"] = f"bytes */{int(report['size'])}"
    return response


def _for_a_script(problem: Problem) -> HttpResponse:
    refusal = {name: getattr(problem, name, "") for name in ("code", "stamp")} | {"detail": words_for(problem)}
    return JsonResponse(refusal, status=status_for(problem))
