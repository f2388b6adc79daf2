"""The Files page, and what can be done from it."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.paginator import Paginator
from django.http import HttpResponse, JsonResponse, QueryDict, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.authentication import SignedInRequest
from clusters.models import Cluster, Login
from clusters.shell import ClusterError, ReplyLost
from clusters.words import trouble
from core.errors import Conflict
from core.sorting import sort_list
from files import changes, commands, downloads, editing, listing, reading, writing
from files.paths import RemotePath
from jobs.models import Job
from jobs.submission.services import working_login

PAGE_SIZE = 200
Problem = ValidationError | ClusterError
View = Callable[[SignedInRequest], HttpResponseBase]


def at_place(view: Callable[[SignedInRequest, RemotePath], HttpResponseBase]) -> View:
    """Gives the view the place that the address names, and shows what it lets through."""

    @wraps(view)
    def wrapper(request: SignedInRequest) -> HttpResponseBase:
        login, place = _login(request), None
        try:
            place = RemotePath.typed(login, request.GET.get("path", ""))
            return view(request, place)
        except (ValidationError, ClusterError) as problem:
            return _page(request, login, "problem", place, problem=_words(problem), status=_status(problem))

    return never_cache(wrapper)


@require_safe
@at_place
def browse(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    return _show(request, place)


@require_POST
@at_place
def create(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    name = request.POST.get("name", "").strip()
    try:
        new = place.named(name)
        (changes.make_file if "file" in request.POST else changes.make_folder)(new)
    except ValidationError as problem:
        return _show(request, place, problem=_words(problem), typed_name=name)
    return redirect(new)


@require_POST
@at_place
def run(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    command = request.POST.get("command", "")
    try:
        job = commands.run_here(place, command, _uuid(request.POST.get("key")) or uuid.uuid4())
    except (ValidationError, Conflict) as problem:
        return _show(request, place, problem=_words(problem), typed_command=command)
    return redirect(f"{place.get_absolute_url()}&job={job.pk}")


@require_POST
def save(request: SignedInRequest) -> HttpResponse:
    """Whatever goes wrong, the answer has the text in it."""
    login, place, data = _login(request), None, request.POST
    text, version, for_unix = data.get("text", ""), data.get("version", ""), "for_unix" in data
    try:
        place = RemotePath.typed(login, request.GET.get("path", ""))
        agreed = _agreed(data, "regardless", otherwise="")
        messages.success(request, editing.save_text(place, text, version, agreed=agreed, for_unix=for_unix))
    except (ValidationError, ClusterError) as problem:
        context = {"text": text, "version": version, "for_unix": for_unix, "problem": _words(problem)}
        question = problem if isinstance(problem, writing.NeedsAgreement) else None
        return _page(request, login, "edit", place, question=question, status=_status(problem), **context)
    return redirect(place)


@require_POST
@at_place
def executable(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    is_executable = "off" not in request.POST
    changes.set_executable(place, is_executable=is_executable)
    words = _("%(path)s is now executable.") if is_executable else _("%(path)s is no longer executable.")
    messages.success(request, words % {"path": place})
    return redirect(place)


@require_http_methods(["GET", "HEAD", "POST"])
@at_place
def rename(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    name, problem = request.POST.get("name", place.name), ""
    if request.method == "POST":
        try:
            if (new := place.parent.named(name)) != place:
                changes.rename(place, new)
                messages.success(request, _("%(path)s is now %(new)s.") % {"path": place, "new": new})
            return redirect(new.parent)
        except ValidationError as error:
            problem = _words(error)
    return _page(request, place.login, "rename", place, name=name, problem=problem)


@require_http_methods(["GET", "HEAD", "POST"])
@at_place
def delete(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    if request.method != "POST":
        with place.opened() as files:
            return _page(request, place.login, "delete", place, entry=files.describe(place.path, follow=False))
    try:
        changes.delete(place, may_be_folder="no_folder" not in request.POST)
        messages.success(request, _("%(path)s is deleted.") % {"path": place})
    except ReplyLost:
        words = _(
            "The cluster has not confirmed that %(path)s is deleted, and may still be deleting it. Check in a minute."
        )
        messages.warning(request, words % {"path": place})
    return redirect(place.parent)


@require_safe
@at_place
def download(request: SignedInRequest, place: RemotePath) -> HttpResponseBase:
    """Never as anything that a browser would run."""
    sent = downloads.start_download(place)
    picture = reading.picture_type(sent.entry) if "shown" in request.GET and sent.entry.is_file else None
    name = f"{place.name.strip('/') or 'root'}.zip" if sent.entry.is_folder else place.name
    headers: dict[str, Any] = {
        "Content-Disposition": content_disposition_header(not picture, name),
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "Content-Encoding": "identity",  # Or it would be gzipped, slowly, and lose its length.
        **({"Content-Length": sent.entry.size} if sent.entry.is_file else {}),
    }
    return StreamingHttpResponse(sent.pieces, picture or "application/octet-stream", headers=headers)


@require_POST
def upload(request: SignedInRequest) -> HttpResponse:
    """The body is the file itself, which is passed on to the cluster as it arrives. `check` sends none."""
    login, length = _login(request), request.headers.get("Content-Length", "")
    if request.content_type != "application/octet-stream" or not length.isdecimal():
        return JsonResponse({"code": "invalid", "detail": _("Send the file as the body, with its length.")}, status=400)
    try:
        place = RemotePath.typed(login, request.GET.get("path", "")).named("./" + request.GET.get("name", ""))
        if "check" in request.GET:
            changes.check_free(place)
        else:
            changes.upload(
                place, request.read, int(length), agreed=_agreed(request.GET, "replace", otherwise=writing.NOTHING)
            )
    except (ValidationError, ClusterError) as problem:
        refusal = {name: getattr(problem, name, "") for name in ("code", "stamp")} | {"detail": _words(problem)}
        return JsonResponse(refusal, status=_status(problem))
    return HttpResponse(status=204)


def _show(request: SignedInRequest, place: RemotePath, **context: Any) -> HttpResponse:
    found = reading.look_at(place)
    if isinstance(found, reading.Document):
        if found.can_edit and not found.is_picture:
            return _page(request, place.login, "edit", place, document=found, text=found.text, version=found.version)
        return _page(request, place.login, "file", place, document=found)
    job_id = _uuid(request.GET.get("job"))
    job = Job.objects.visible_to(request.user).filter(pk=job_id).first() if job_id else None
    rows = [row for row in found.rows if "hidden" in request.GET or not row.name.startswith(".")]
    listed = sort_list(request, listing.matching(rows, request.GET.dict()), listing.SORTS)
    context |= {
        "page": Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page")),
        "hidden_count": len(found.rows) - len(rows),
        "most": reading.MAX_ENTRIES if found.is_cut_short else None,
        "job": job,
        "command": commands.command_of(job) if job else "",
        "key": uuid.uuid4(),
        "max_upload": settings.PORTAL_MAX_UPLOAD_BYTES,
    }
    return _page(request, place.login, "folder", place, **context)


def _page(
    request: SignedInRequest, login: Login, name: str, place: RemotePath | None, /, status: int = 200, **context: Any
) -> HttpResponse:
    context |= {"login": login, "place": place, "cluster": login.cluster, "clusters": _clusters(request)}
    return render(request, f"files/{name}.html", context, status=status)


def _clusters(request: SignedInRequest) -> list[Cluster]:
    return list(
        Cluster.objects.visible_to(request.user).filter(logins__user=request.user, logins__state=Login.State.READY)
    )


def _login(request: SignedInRequest) -> Login:
    slug = request.GET.get("cluster")
    cluster = (
        get_object_or_404(Cluster.objects.visible_to(request.user), slug=slug)
        if slug
        else next(iter(_clusters(request)), None)
    )
    if cluster is None:
        raise PermissionDenied(_("You have no working login on a cluster, and so no files."))
    return working_login(cluster, request.user)


def _agreed(data: QueryDict, consent: str, *, otherwise: str) -> str:
    """What may be replaced: the file with the stamp that the person was asked about."""
    return (data.get("stamp") or writing.ANYTHING) if consent in data else otherwise


def _words(problem: Exception) -> str:
    if isinstance(problem, ClusterError) and not isinstance(problem, writing.Unconfirmed):
        return trouble.in_words(problem)
    return problem.messages[0] if isinstance(problem, ValidationError) else str(problem)


def _status(problem: Problem) -> int:
    return 503 if isinstance(problem, ClusterError) else 422


def _uuid(text: str | None) -> uuid.UUID | None:
    with suppress(ValueError):
        return uuid.UUID(text or "")
    return None
