"""Staff's list of clusters, and for one of them the checklist, what is in progress, and its sync problems."""

from collections.abc import Callable
from functools import cache, partial

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Count, Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from accounts.forms.fields import is_id
from accounts.models import User
from clusters.access import checklist, drift, importing, unlinking
from clusters.access.entitlements import project_giving
from clusters.access.open_partitions import ownerships
from clusters.models import Closure, Cluster, Drift, Grant, Login, Routine, SavedAssociation
from clusters.routines import request_run
from clusters.shell import ClusterError
from core.errors import Conflict
from core.staff import staff_only

PAGE_SIZE = 100
SHOWN_NAMES = 40


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
def upkeep(request: SignedInRequest) -> HttpResponse:
    clusters = _all_clusters()
    cluster = _chosen(request, clusters)
    context: dict[str, object] = {"cluster": cluster, "clusters": clusters}
    if cluster and request.method == "POST":
        _act(request, cluster)
        return redirect(request.get_full_path())
    if cluster:
        listed = cluster.logins.filter(for_staff__isnull=False, done_by_hand=False).select_related("user")[:PAGE_SIZE]
        page = Paginator(cluster.drift.filter(is_unclaimed=False), PAGE_SIZE).get_page(request.GET.get("page"))
        present = cluster.logins.filter(name__in=[row.name for row in page]).exclude(state=Login.State.TAKEN)
        logins = {login.name: login for login in present.select_related("user")}
        owned = ownerships(cluster)
        project_of = cache(partial(project_giving, cluster))

        def may_join(row: Drift) -> bool:
            project = row.is_extra and project_of(row.place, is_group=row.kind == Drift.Kind.EXTRA_IN_GROUP)
            return bool(project and not project.is_archived)

        stalled = Grant.objects.filter(login__cluster=cluster).under_way()
        not_closed = Closure.objects.filter(login__cluster=cluster, login__user__is_active=False).exclude(shortfalls={})
        not_given_back = SavedAssociation.objects.filter(
            login__cluster=cluster, login__user__is_active=True, needs_grant=False
        ).exclude(problem="")
        claimed = cluster.logins.exclude(state=Login.State.TAKEN).values("name")
        troubled = cluster.logins.exclude(problem="").filter(for_staff__isnull=True)
        context |= {
            "tasks": [
                (login, checklist.version_of(login), checklist.steps_for(login, login.for_staff or {}))
                for login in listed
            ],
            "logins": troubled.exclude(pk__in=cluster.logins.unproven())[:PAGE_SIZE],
            "grants": stalled.select_related("login")[:PAGE_SIZE],
            "not_given_back": not_given_back.select_related("login")[:PAGE_SIZE],
            "closures": not_closed.select_related("login__user").order_by("changed_at")[:PAGE_SIZE],
            "old_links": cluster.logins.filter(proof=Login.Proof.OLD_LINK).select_related("user")[:PAGE_SIZE],
            "unproven": cluster.logins.unproven().select_related("user")[:PAGE_SIZE],
            "powerful": cluster.logins.exclude(power="").select_related("user")[:PAGE_SIZE],
            "page": page,
            "rows": [
                (
                    row,
                    logins.get(row.name),
                    owned.get(row.place),
                    drift.can_fix(row, has_login=row.name in logins),
                    row.name in logins and may_join(row),
                )
                for row in page
            ],
            "compared": cluster.routines.filter(name=Routine.DRIFT).first(),
            "unclaimed": list(
                cluster.imported.exclude(name__in=claimed).order_by("name").values_list("name", flat=True)
            ),
        }
    return render(request, "clusters/upkeep.html", context)


def _all_clusters() -> list[Cluster]:
    counted = Cluster.objects.managed().with_polls()
    problems = Count("drift", filter=Q(drift__is_unclaimed=False))
    return list(counted.annotate(sync_problems=problems).order_by("is_retired", "pk"))


def _chosen(request: SignedInRequest, clusters: list[Cluster]) -> Cluster | None:
    slug = request.GET.get("cluster")
    cluster = next((cluster for cluster in clusters if not slug or cluster.slug == slug), None)
    if slug and not cluster:
        raise Http404
    return cluster


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
def import_accounts(request: SignedInRequest, slug: str) -> HttpResponse:
    cluster = get_object_or_404(Cluster.objects.connected(), slug=slug)
    try:
        found = importing.survey(cluster)
    except ClusterError as error:
        return render(request, "clusters/import.html", {"cluster": cluster, "error": error})
    if request.method == "POST":
        chosen = {name: request.POST.getlist(name) for name in ("left_out", "let_in", "projects")}
        try:
            outcome = importing.import_accounts(cluster, request.user, found, **chosen)
        except ValidationError as error:
            raise Conflict(_("Nothing was imported. %s") % " ".join(error.messages)) from None
        _report_import(request, outcome)
        return redirect(cluster)
    context = {
        "cluster": cluster,
        "found": found,
        "has_work": importing.has_work(cluster, found),
        "is_repeat": importing.was_imported(cluster),
    }
    return render(request, "clusters/import.html", context)


def _report_import(request: SignedInRequest, outcome: importing.Outcome) -> None:
    count = outcome.claimable
    words = ngettext(
        "%d account can now be claimed by its owner.", "%d accounts can now be claimed by their owners.", count
    )
    messages.success(request, words % count)
    kinds = {
        "imported": _("Imported: %s"),
        "left_out": _("Left out: %s"),
        "updated": _("Their uid, accounts or groups have changed: %s"),
        "gone": _("No longer on the cluster: %s"),
        "projects": _("New projects: %s"),
    }
    for kind, names in (outcome.names | {"projects": outcome.projects}).items():
        if names:
            more = " " + _("The audit log has the rest.") if len(names) > SHOWN_NAMES else ""
            messages.info(request, kinds[kind] % ", ".join(names[:SHOWN_NAMES]) + "." + more)
    if not (outcome.changes or outcome.projects):
        messages.info(request, _("This import changed nothing."))


def _act(request: SignedInRequest, cluster: Cluster) -> None:
    if "done" in request.POST:
        checklist.tick(cluster, request.user, set(request.POST.getlist("task")))
    elif "compare" in request.POST:
        request_run(cluster, Routine.POLL)
        request_run(cluster, Routine.DRIFT)
    for name, review in {"keep": unlinking.keep, "doubt": unlinking.doubt}.items():
        if name in request.POST:
            _review(request, cluster, review)
    for name, act in {"fix": drift.fix, "adopt": drift.adopt}.items():
        if is_id(pk := request.POST.get(name, "")):
            if not (row := Drift.objects.filter(cluster=cluster, pk=pk).first()):
                raise Conflict(_("That sync problem is already resolved."))
            act(row, request.user)


@transaction.atomic
def _review(request: SignedInRequest, cluster: Cluster, review: Callable[[Login, User], None]) -> None:
    ticked = set(request.POST.getlist("link"))
    links = [login for login in cluster.logins.filter(proof=Login.Proof.OLD_LINK) if str(login.pk) in ticked]
    if not links:
        messages.warning(request, _("Select at least one link first."))
    for login in links:
        review(login, request.user)
