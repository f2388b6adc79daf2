"""The Files page, and what can be done from it."""

import uuid
from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.authentication import SignedInRequest
from clusters.shell import ReplyLost
from clusters.ssh.sftp import Entry
from core.errors import Conflict
from core.sorting import sort_list
from files import changes, commands, listing, reading
from files.paths import RemotePath
from files.views import documents
from files.views.places import at_place, render_page, words_for
from jobs.models import Job

PAGE_SIZE = 200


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
        return _show(request, place, problem=words_for(problem), typed_name=name)
    return redirect(new)


@require_POST
@at_place
def run(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    command = request.POST.get("command", "")
    try:
        job = commands.run_here(place, command, _uuid(request.POST.get("key")) or uuid.uuid4())
    except (ValidationError, Conflict) as problem:
        return _show(request, place, problem=words_for(problem), typed_command=command)
    return redirect(f"{place.get_absolute_url()}&job={job.pk}")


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
            problem = words_for(error)
    return render_page(request, place.login, "rename", place, name=name, problem=problem)


@require_http_methods(["GET", "HEAD", "POST"])
@at_place
def delete(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    if request.method != "POST":
        with place.opened() as files:
            return render_page(request, place.login, "delete", place, entry=files.describe(place.path, follow=False))
    try:
        changes.delete(place, may_be_folder="no_folder" not in request.POST)
        messages.success(request, _("%(path)s is deleted.") % {"path": place})
    except ReplyLost:
        words = _(
            "The cluster has not confirmed that %(path)s is deleted, and may still be deleting it. Check in a minute."
        )
        messages.warning(request, words % {"path": place})
    return redirect(place.parent)


def _show(request: SignedInRequest, place: RemotePath, **context: Any) -> HttpResponse:
    found = reading.look_at(place)
    if isinstance(found, Entry):
        return documents.show(request, place, found)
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
    }
    return render_page(request, place.login, "folder", place, **context)


def _uuid(text: str | None) -> uuid.UUID | None:
    with suppress(ValueError):
        return uuid.UUID(text or "")
    return None
