"""The guided import: read, people, projects, preview. And its undo."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from accounts.forms.fields import is_id
from accounts.roster import MAX_BYTES
from adoption.importing import applying, drafts, undoing
from adoption.importing.corrections import PersonAction, ProjectAction
from adoption.importing.people import Fate, Person, Source
from adoption.importing.plan import Plan
from adoption.importing.projects import keys_of
from adoption.importing.table import read_table
from adoption.models import Import
from clusters.models import Cluster
from core.editing import sent_once
from core.refusals import shown_in
from core.sorting import sort_list
from core.spreadsheets import csv_download
from core.staff import staff_only

PAGE_SIZE = 100
SHOWN_IMPORTS = 10
SHOWN_ERRORS = 50
SHOWS: dict[str, tuple[Any, Callable[[Person], object]]] = {
    "errors": (gettext_lazy("With an error"), lambda person: person.errors),
    "warnings": (gettext_lazy("With a warning"), lambda person: person.warnings),
    "no_address": (gettext_lazy("No address"), lambda person: not person.address),
    "typed": (Source.TYPED.label, lambda person: person.address and person.source == Source.TYPED),
    "no_supervisor": (gettext_lazy("No supervisor"), lambda person: not person.supervisor),
    "no_activity": (gettext_lazy("No known activity"), lambda person: not person.found.last_active_on),
}
SORTS: dict[str, Callable[[Person], Any]] = {
    "login": lambda person: person.login,
    "supervisor": lambda person: person.supervisor or None,
    "active": lambda person: person.found.last_active_on,
}


class TableForm(forms.Form):
    file = forms.FileField(
        label=gettext_lazy("Table"),
        help_text=gettext_lazy("CSV or .xlsx, with a column Login, and any of Name, E-mail and Supervisor."),
    )


class PeopleForm(forms.Form):
    action = forms.ChoiceField(label=gettext_lazy("Action"), choices=PersonAction.choices)
    value = forms.CharField(label=gettext_lazy("Value"), max_length=2000, required=False)
    everyone = forms.BooleanField(required=False)


class ProjectsForm(forms.Form):
    action = forms.ChoiceField(label=gettext_lazy("Action"), choices=ProjectAction.choices)
    value = forms.CharField(label=gettext_lazy("Value"), max_length=2000, required=False)


def _cluster(slug: str) -> Cluster:
    return get_object_or_404(Cluster.objects.connected(), slug=slug)


def _step(view: Callable[[SignedInRequest, Plan], HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """A page that needs a draft whose cluster has been read."""

    @require_http_methods(["GET", "HEAD", "POST"])
    @staff_only
    @sent_once
    @wraps(view)
    def guarded(request: SignedInRequest, slug: str) -> HttpResponseBase:
        draft = drafts.draft_of(_cluster(slug))
        if draft and draft.survey is not None:
            return view(request, drafts.plan_of(draft))
        if request.method == "POST":
            words = _("This import has been applied or discarded meanwhile, or the cluster is being read again.")
            messages.warning(request, words)
        return redirect("cluster-import", slug)

    return guarded


def _show(request: SignedInRequest, step: str, plan: Plan, **context: object) -> HttpResponse:
    context |= {"cluster": plan.cluster, "plan": plan, "step": step, "errors": plan.errors[:SHOWN_ERRORS]}
    return render(request, f"adoption/import/{step}.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
def start(request: SignedInRequest, slug: str) -> HttpResponse:
    cluster = _cluster(slug)
    if request.method == "POST":
        (drafts.discard if "discard" in request.POST else drafts.ask_to_read)(cluster, request.user)
        return redirect("cluster-import", slug)
    draft = drafts.draft_of(cluster)
    context = {
        "cluster": cluster,
        "step": "start",
        "obstacle": drafts.obstacle(cluster),
        "draft": draft,
        "plan": drafts.plan_of(draft) if draft and draft.survey is not None else None,
        "imports": cluster.imports.exclude(state=Import.State.DRAFT).select_related("actor")[:SHOWN_IMPORTS],
        "last": undoing.last_import(cluster),
    }
    return render(request, "adoption/import/start.html", context)


@_step
def people(request: SignedInRequest, plan: Plan) -> HttpResponseBase:
    found, step = _matching(plan.people, request.GET), request.POST.get("step")
    if "csv" in request.GET:
        rows = ([one.login, one.name, one.address, one.supervisor] for one in found if one.fate != Fate.LEFT_OUT)
        return csv_download(f"{plan.cluster.slug}-people", ["Login", "Name", "E-mail", "Supervisor"], rows)
    table = TableForm(request.POST, request.FILES) if step == "table" else TableForm()
    form, ticked = PeopleForm(request.POST if step == "correct" else None), set(request.POST.getlist("login"))
    if step == "no-table":
        _set_table(request, plan.cluster, None)
        return redirect(request.get_full_path())
    if table.is_valid():
        with shown_in(table, "file"):
            _set_table(request, plan.cluster, table.cleaned_data["file"])
            return redirect(request.path)
    if form.is_valid():
        with shown_in(form):
            chosen = found if form.cleaned_data["everyone"] else [one for one in plan.people if one.login in ticked]
            _correct_people(request, plan, chosen, form.cleaned_data["action"], form.cleaned_data["value"])
            return redirect(request.get_full_path())
    return _show(
        request,
        "people",
        plan,
        page=Paginator(sort_list(request, found, SORTS), PAGE_SIZE).get_page(request.GET.get("page")),
        table=table,
        form=form,
        ticked=ticked,
        fates=Fate.choices,
        shows=[(name, words) for name, (words, _test) in SHOWS.items()],
        places=[(proposal.key, proposal.slug) for proposal in plan.projects],
    )


def _matching(everyone: list[Person], query: QueryDict) -> list[Person]:
    """Those with errors come first."""
    words, fate, place = query.get("q", "").strip().casefold(), query.get("fate"), query.get("project")
    _label, is_shown = SHOWS.get(query.get("show", ""), ("", bool))

    def matches(person: Person) -> bool:
        texts = [person.login, person.name, person.address, person.supervisor, *person.found.groups]
        is_found = any(words in text.casefold() for text in texts + person.found.accounts)
        return is_found and fate in (None, "", person.fate) and (not place or place in keys_of(person))

    return sorted(filter(is_shown, filter(matches, everyone)), key=lambda person: not person.errors)


def _set_table(request: SignedInRequest, cluster: Cluster, upload: Any) -> None:
    rows = read_table(upload.read(MAX_BYTES + 1)) if upload else []
    with drafts.correcting(cluster, request.user) as corrections:
        corrections.table, corrections.table_name = rows, upload.name if upload else ""
    messages.success(request, _("The table is added.") if upload else _("The table is removed."))


def _correct_people(request: SignedInRequest, plan: Plan, chosen: list[Person], action: str, value: str) -> None:
    if action == PersonAction.NO_MEMBER:
        keys = {proposal.slug: proposal.key for proposal in plan.projects}
        if not (value := keys.get(value.lower(), "")):
            raise ValidationError(_("Enter the short name of one of the projects."))
    if action == PersonAction.LEAVE_OUT and chosen and all(person.fate == Fate.KNOWN for person in chosen):
        raise ValidationError(_("They are in the portal already. To take them out, undo their import or unlink them."))
    with drafts.correcting(plan.cluster, request.user) as corrections:
        corrections.correct_people([person.login for person in chosen], action, value)
    messages.success(request, _("The proposal is corrected. Nothing is imported yet."))


@_step
def projects(request: SignedInRequest, plan: Plan) -> HttpResponseBase:
    form, ticked = ProjectsForm(request.POST or None), set(request.POST.getlist("project"))
    if form.is_valid():
        with shown_in(form):
            chosen = [proposal for proposal in plan.projects if proposal.key in ticked]
            if form.cleaned_data["action"] == ProjectAction.NAME and any(proposal.project for proposal in chosen):
                raise ValidationError(_("This project is in the portal already. Rename it on its own page."))
            with drafts.correcting(plan.cluster, request.user) as corrections:
                corrections.correct_projects([proposal.key for proposal in chosen], **form.cleaned_data)
            messages.success(request, _("The proposal is corrected. Nothing is imported yet."))
            return redirect(request.path)
    return _show(request, "projects", plan, form=form, ticked=ticked)


@_step
def preview(request: SignedInRequest, plan: Plan) -> HttpResponseBase:
    form = forms.Form(request.POST or None)
    if form.is_valid():
        with shown_in(form):
            applying.apply_draft(plan.cluster, request.user, request.POST.get("version", ""))
            messages.success(request, _("The import is applied. Nobody has been told: invite them when you are ready."))
            return redirect("cluster-invitations", plan.cluster.slug)
    return _show(request, "preview", plan, form=form)


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def undo(request: SignedInRequest, slug: str) -> HttpResponse:
    cluster = _cluster(slug)
    if is_id(pk := request.POST.get("import", "")):
        undoing.undo_import(cluster, request.user, int(pk))
        messages.success(request, _("The import is undone."))
    elif applied := undoing.last_import(cluster):
        return render(request, "adoption/import/undo.html", {"cluster": cluster, "undo": undoing.preview(applied)})
    return redirect("cluster-import", slug)
