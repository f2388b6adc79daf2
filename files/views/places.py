"""What the pages of Files share: the place that an address names, and how a problem there is shown."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpResponse, QueryDict
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from accounts.authentication import SignedInRequest
from clusters.models import Cluster, Login
from clusters.shell import ClusterError
from clusters.words import trouble
from files import writing
from files.paths import RemotePath
from jobs.submission.services import working_login

Problem = ValidationError | ClusterError
View = Callable[[SignedInRequest], HttpResponseBase]


def at_place(view: Callable[[SignedInRequest, RemotePath], HttpResponseBase]) -> View:
    """Gives the view the place that the address names, and shows what it lets through."""

    @wraps(view)
    def wrapper(request: SignedInRequest) -> HttpResponseBase:
        login, place = login_of(request), None
        try:
            place = RemotePath.typed(login, request.GET.get("path", ""))
            return view(request, place)
        except (ValidationError, ClusterError) as problem:
            return render_page(request, login, "problem", place, problem=words_for(problem), status=status_for(problem))

    return never_cache(wrapper)


def render_page(
    request: SignedInRequest, login: Login, name: str, place: RemotePath | None, /, status: int = 200, **context: Any
) -> HttpResponse:
    context |= {"login": login, "place": place, "cluster": login.cluster, "clusters": _clusters(request)}
    return render(request, f"files/{name}.html", context, status=status)


def _clusters(request: SignedInRequest) -> list[Cluster]:
    return list(
        Cluster.objects.visible_to(request.user).filter(logins__user=request.user, logins__state=Login.State.READY)
    )


def login_of(request: SignedInRequest) -> Login:
    slug = request.GET.get("cluster")
    cluster = (
        get_object_or_404(Cluster.objects.visible_to(request.user), slug=slug)
        if slug
        else next(iter(_clusters(request)), None)
    )
    if cluster is None:
        raise PermissionDenied(_("You have no working login on a cluster, and so no files."))
    return working_login(cluster, request.user)


def agreed_to(data: QueryDict, consent: str, *, otherwise: str) -> str:
    """What may be replaced: the file with the stamp that the person was asked about."""
    return (data.get("stamp") or writing.ANYTHING) if consent in data else otherwise


def words_for(problem: Exception) -> str:
    if isinstance(problem, ClusterError) and not isinstance(problem, writing.Unconfirmed):
        return trouble.in_words(problem)
    return problem.messages[0] if isinstance(problem, ValidationError) else str(problem)


def status_for(problem: Problem) -> int:
    return 503 if isinstance(problem, ClusterError) else 422
