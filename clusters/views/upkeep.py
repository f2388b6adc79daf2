"""Staff's list of clusters, and for one of them the checklist, what is in progress, and its sync problems."""

from collections.abc import Callable
from functools import cache, partial

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Count, Q
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from accounts.forms.fields import is_id
from accounts.models import User
from clusters.access import checklist, drift, unlinking
from clusters.access.entitlements import project_giving
from clusters.access.open_partitions import ownerships
from clusters.models import Closure, Cluster, Drift, Grant, Login, Routine, SavedAssociation
from clusters.routines import request_run
from core.errors import Conflict
from core.staff import staff_only

PAGE_SIZE = 100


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
        # Those that were imported have a page of their own.
        unproven = cluster.logins.unproven().filter(Q(imported=None) | Q(is_undone=True) | ~Q(problem=""))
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
            "unproven": unproven.select_related("user")[:PAGE_SIZE],
            "powerful": cluster.logins.exclude(power="").select_related("user")[:PAGE_SIZE],
            "has_imported": cluster.imported.exclude(login=None).exists(),
            "page": page,
            "has_extras": any(row.is_extra for row in page),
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
