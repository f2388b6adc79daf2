"""The composer's page, and the calls that it makes."""

import uuid
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.authentication import SignedInRequest
from clusters.models import Catalog, Cluster
from clusters.shell import ClusterError
from clusters.snapshot.capacity import composing_login
from jobs import folders
from jobs.composer import saved, sizes, sources
from jobs.composer.checks import variables
from jobs.composer.checks.schedulers import form_for
from jobs.composer.composition import Composer
from jobs.composer.context import ComposerContext
from jobs.composer.editor import DraftEditor
from jobs.composer.fields import TimeField
from jobs.composer.starters import STARTERS
from jobs.models import Job, JobTemplate
from jobs.submission import script_text
from jobs.submission.services import working_login
from jobs.views.templates import TemplateForm

PARTS = ("report", "landing", "review")


@never_cache  # Or the Back button would bring back the fields of one script beside the text of another.
@require_http_methods(["GET", "HEAD", "POST"])
def compose(request: SignedInRequest) -> HttpResponse:
    visible = Cluster.objects.visible_to(request.user).with_polls()
    clusters = [cluster for cluster in visible if composing_login(cluster, request.user)]
    slug = sources.cluster_of(request.user, request.GET)
    slug = slug or next((cluster.slug for cluster in clusters if cluster.is_connected), None)
    if slug is None:
        return render(request, "jobs/no_login.html")
    composer = composer_for(request, slug, clusters)

    if request.method == "POST":
        editor = DraftEditor.posted(composer, request.POST)
        _keep(editor)
        if job := editor.submit(despite_errors="anyway" in request.POST):
            tell_of_a_twin(request, job)
            return redirect(job)
    else:
        editor = DraftEditor.opened(composer, request.GET)
    return render(request, "jobs/composer/page.html", _page(request, editor) | {"clusters": clusters})


@require_POST
def edit(request: SignedInRequest, slug: str) -> HttpResponse:
    editor, action = DraftEditor.posted(composer_for(request, slug), request.POST), request.POST.get("action", "")
    editor.act(action, request.POST.get("target", ""), request.POST, request.FILES.get("upload"))
    if action != "show":
        _keep(editor)
    parts = {part: render_to_string(f"jobs/composer/_{part}.html", {"editor": editor}) for part in PARTS}
    return JsonResponse(editor.state() | parts)


@require_POST
def download(request: SignedInRequest, slug: str) -> HttpResponse:
    draft = DraftEditor.posted(composer_for(request, slug), request.POST).draft
    disposition = content_disposition_header(as_attachment=True, filename=draft.script_name)
    return HttpResponse(
        script_text.encode(draft.script), "text/x-shellscript", headers={"Content-Disposition": disposition}
    )


@require_safe
def size_cards(request: SignedInRequest, slug: str) -> HttpResponse:
    seconds = None
    with suppress(ValidationError):
        seconds = TimeField(required=False).clean(request.GET.get("time_seconds"))
    cards = sizes.cards(composer_for(request, slug).context, seconds)
    return render(request, "jobs/composer/_free_sizes.html", {"cards": cards})


@require_safe
def own_variables(request: SignedInRequest, slug: str) -> HttpResponse:
    """A fragment, since the person's login files may take seconds."""
    login = composer_for(request, slug).context.login
    before, context = login.variables, dict[str, object]()
    try:
        context["variables"] = variables.refresh(login) if login.cluster.is_connected else {}
    except ClusterError as error:
        context["error"] = error
    response = render(request, "jobs/composer/_variables.html", context)
    if login.variables != before:
        response["HX-Trigger"] = "variables-changed"
    return response


@require_safe
def browse(request: SignedInRequest, slug: str) -> HttpResponse:
    login = composer_for(request, slug).context.login
    context: dict[str, object] = {"cluster": login.cluster, "with_files": "files" in request.GET}
    try:
        context["folder"] = folders.read_folder(login, request.GET.get("folder", "")) or folders.read_folder(login, "")
    except ClusterError as error:
        context["error"] = error
    return render(request, "jobs/composer/_folders.html", context)


def composer_for(request: SignedInRequest, slug: str, known: Iterable[Cluster] = ()) -> Composer:
    visible = Cluster.objects.visible_to(request.user)
    cluster = {own.slug: own for own in known}.get(slug) or get_object_or_404(visible, slug=slug)
    return Composer(ComposerContext(composing_login(cluster, request.user) or working_login(cluster, request.user)))


def _keep(editor: DraftEditor) -> None:
    if "script" not in editor.errors:
        editor.draft.title = (editor.reading.components[0].name or "")[:100]
        saved.save_draft(editor.draft)


def _page(request: SignedInRequest, editor: DraftEditor) -> dict[str, Any]:
    context, cluster = editor.context, editor.context.cluster
    blocks = dict(editor.composer.blocks)
    if cluster.keeps_history:
        del blocks["exit-record"]
    return {
        "editor": editor,
        "page_id": uuid.uuid4(),
        "state": {name: value for name, value in editor.state().items() if name != "script"}
        | {"was_posted": request.method == "POST"},
        "cluster": cluster,
        "form": form_for(context, editor.reading.components[editor.component]),
        "blocks": {name.replace("-", "_"): block for name, block in blocks.items()},
        "snippets": [block for name, block in blocks.items() if name.startswith("site-")],
        "cards": sizes.cards(context, editor.reading.components[0].time_seconds),
        "modules": Catalog.objects.filter(cluster=cluster).values_list("modules", flat=True).first(),
        "starters": STARTERS,
        "templates": JobTemplate.objects.visible_to(request.user)
        .filter(cluster=cluster)
        .select_related("project")
        .defer("script"),
        "drafts": request.user.drafts.filter(cluster=cluster).exclude(pk=editor.draft.pk).defer("script"),
        "template_form": TemplateForm(request.user),
    }


def tell_of_a_twin(request: SignedInRequest, job: Job) -> None:
    """Running a script twice may be wanted, but after Back it may be a slip."""
    same = {f"submission__{name}": getattr(job.submission, name) for name in ("script", "directory")}
    if Job.objects.unfinished().filter(login=job.login, **same).exclude(pk=job.pk).exists():
        words = _("You had already submitted this script, and that job has not ended. This is a second job.")
        messages.warning(request, words)
