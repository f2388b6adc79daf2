"""The Files page, and what can be done from it at once."""

import re
import uuid
from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.authentication import SignedInRequest
from clusters.models import Login
from clusters.shell import ClusterError
from clusters.ssh.sftp import Entry
from core.errors import Conflict
from core.lossless import legible
from files import bookmarks, changes, commands, listing
from files.models import Operation
from files.paths import RemotePath
from files.views import documents
from files.views.places import at_place, login_of, render_page, status_for, words_for
from jobs.models import Job

PAGE_SIZE = 200


@require_safe
@never_cache
def browse(request: SignedInRequest) -> HttpResponse:
    return _show(request, login_of(request))


@require_safe
@never_cache
def choose_folder(request: SignedInRequest) -> HttpResponse:
    """A part of the dialog that asks where to."""
    login, typed = login_of(request), request.GET.get("path", "")
    context: dict[str, Any] = {"cluster": login.cluster, "shortcuts": bookmarks.shortcuts_of(login), "typed": typed}
    try:
        sight = listing.look_at(login, typed, listing.Query(page_size=PAGE_SIZE, only_folders=True))
        context |= {"place": sight.place, "listing": sight.found()}
    except (ValidationError, ClusterError) as problem:
        context["problem"] = words_for(problem)
    return render(request, "files/_destination.html", context)


@require_POST
@at_place
def create(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    name = request.POST.get("name", "").strip()
    try:
        new = place.named(name)
        (changes.make_file if "file" in request.POST else changes.make_folder)(new)
    except ValidationError as problem:
        return _show(request, place.login, name_problem=words_for(problem), typed_name=name)
    return redirect(new)


@require_POST
@at_place
def run(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    command = request.POST.get("command", "")
    try:
        job = commands.run_here(place, command, _uuid(request.POST.get("key")) or uuid.uuid4())
    except (ValidationError, Conflict) as problem:
        return _show(request, place.login, command_problem=words_for(problem), typed_command=command)
    return redirect(f"{place.get_absolute_url()}&job={job.pk}")


@require_http_methods(["GET", "HEAD", "POST"])
@at_place
def rename(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    name, problem = request.POST.get("name", place.name), ""
    if request.method == "POST":
        try:
            if (new := place.parent.named(name)) != place:
                changes.rename(place, new)
                messages.success(request, legible(_("%(path)s is now %(new)s.") % {"path": place, "new": new}))
            return redirect(new.parent)
        except ValidationError as error:
            problem = words_for(error)
    return render_page(request, place.login, "rename", place, name=name, problem=problem)


@require_POST
@at_place
def bookmark(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    if "remove" in request.POST:
        bookmarks.remove_bookmark(place.login, str(place))
    else:
        bookmarks.add_bookmark(place.login, str(place))
    return redirect(place)


def _show(request: SignedInRequest, login: Login, **context: Any) -> HttpResponse:
    place, query = None, _query(request)
    try:
        sight = listing.look_at(login, request.GET.get("path", ""), query)
        place = sight.place
        if isinstance(found := sight.found(), Entry):
            return documents.show(request, place, found)
    except (ValidationError, ClusterError) as problem:
        return render_page(request, login, "problem", place, problem=words_for(problem), status=status_for(problem))
    job_id = _uuid(request.GET.get("job"))
    job = Job.objects.visible_to(request.user).filter(pk=job_id).first() if job_id else None
    context |= {
        "listing": found,
        "query": query,
        "page": Paginator(range(found.total), PAGE_SIZE).page(found.start // PAGE_SIZE + 1),
        "if_exists": Operation.IfExists.choices,
        "job": job,
        "command": commands.command_of(job) if job else "",
        "key": uuid.uuid4(),
    }
    return render_page(request, login, "folder", place, **context)


def _query(request: SignedInRequest) -> listing.Query:
    page, sort, words = (request.GET.get(name, "").strip() for name in ("page", "sort", "q"))
    return listing.Query(
        page=int(page) if re.fullmatch(r"[1-9][0-9]{0,8}", page) else 1,
        page_size=PAGE_SIZE,
        sort=sort if sort in listing.SORTS else "",
        q=words[: listing.MAX_WORDS],
        below=bool(words) and "below" in request.GET,
        hidden="hidden" in request.GET,
    )


def _uuid(text: str | None) -> uuid.UUID | None:
    with suppress(ValueError):
        return uuid.UUID(text or "")
    return None
