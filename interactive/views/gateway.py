"""Answers the gateway's questions. They come on a Unix socket with its key, which it takes off any other request."""

import json
from collections.abc import Callable
from dataclasses import asdict
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.csrf import csrf_exempt

from clusters.connections import note_refused_login, shell_of
from clusters.shell import ClusterError
from gateway.messages import KEY_HEADER, Question, route_to_json
from interactive import admission, terminals, tickets
from interactive.models import Ending, Session, Terminal

Json = dict[str, Any]


def require_the_gateway(request: HttpRequest) -> None:
    if not constant_time_compare(request.headers.get(KEY_HEADER, ""), settings.PORTAL_GATEWAY.key):
        raise Http404


def for_the_gateway(answer: Callable[[Json], Json]) -> Callable[[HttpRequest], HttpResponse]:
    @csrf_exempt
    @login_not_required
    @wraps(answer)
    def view(request: HttpRequest) -> HttpResponse:
        require_the_gateway(request)
        try:
            return JsonResponse(answer(json.loads(request.body)))
        except admission.Refusal as refusal:
            return HttpResponse(status=refusal.status)

    return view


@for_the_gateway
def admit(asked: Json) -> Json:
    target = admission.admitted_to(Question(**asked["question"]))
    if asked["was_used"]:
        admission.note_use(target)
    return asdict(admission.describe(target))


@for_the_gateway
def route(asked: Json) -> Json:
    try:
        return {"route": route_to_json(admission.route_to(admission.admitted_to(Question(**asked["question"]))))}
    except ClusterError as error:
        return {"refusal": str(error)}


@for_the_gateway
def enter(asked: Json) -> Json:
    session = Session.objects.filter(pk=asked["id"]).first()
    if not (entry := session and tickets.redeem(session, asked["ticket"])):
        raise admission.Refusal(admission.UNKNOWN)
    return {"entry": entry}


@for_the_gateway
def report(asked: Json) -> Json:
    target = admission.admitted_to(Question(**asked["question"]))
    if asked["event"] == "refused":
        note_refused_login(shell_of(admission.login_of(target)).route)
    elif isinstance(target, Terminal):
        terminals.end(target, Ending.EXITED)
    return {}


@for_the_gateway
def ping(asked: Json) -> Json:
    return {"web_answers": True}
