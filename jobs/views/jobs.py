from collections.abc import Callable
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import F, TextField, Value
from django.db.models.functions import Coalesce, Lower, Now, NullIf
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext
from django.views.decorators.http import require_POST, require_safe

from accounts.authentication import SignedInRequest
from accounts.models import User
from clusters.models import Cluster, Intervention
from clusters.schedulers.values import JobKind
from core.errors import Conflict
from core.paging import SearchPaginator
from core.sorting import sort_by
from jobs.composer import next_run
from jobs.composer.checks import dependencies
from jobs.detail import wait_reasons
from jobs.detail.down_nodes import down_nodes
from jobs.home.own_jobs import PENDING, RUNNING
from jobs.models import Job, JobSettings
from jobs.submission.services import cancel_job
from jobs.tracking import boots

PAGE_SIZE = 50
GRID_SIZE = 1000
RUNS_SHOWN = 5
LISTED = (
    "cluster",
    "name",
    "title",
    "state",
    "reason",
    "exit_code",
    "scheduler_id",
    "partition",
    "created_at",
    "started_at",
    "ended_at",
)
STATES = [
    ("unfinished", gettext_lazy("Unfinished")),
    ("running", gettext_lazy("Running")),
    ("pending", gettext_lazy("Pending or held")),
    ("completed", gettext_lazy("Completed")),
    ("failed", gettext_lazy("Failed")),
    ("cancelled", gettext_lazy("Cancelled")),
]
AS_ON_HOME = {"running": RUNNING, "pending": PENDING}
SHOWN_NAME = Lower(Coalesce(NullIf("title", Value("", TextField())), "name"))
TIME_USED = Coalesce("ended_at", Now()) - F("started_at")
SORTS = {
    "name": "shown_name",
    "state": "state",
    "partition": "partition",
    "used": "time_used",
    "submitted": "created_at",
}


@require_safe
def job_list(request: SignedInRequest) -> HttpResponse:
    words, state = request.GET.get("q", ""), request.GET.get("state", "")
    jobs = Job.objects.visible_to(request.user).matching(words, state)
    if state in AS_ON_HOME:
        jobs = jobs.filter(state__in=AS_ON_HOME[state])
    jobs_in_order = sort_by(request, jobs.alias(shown_name=SHOWN_NAME, time_used=TIME_USED), SORTS)
    # With a join, SQLite would sort the person's whole history.
    listed = jobs_in_order.prefetch_related("cluster").only(*LISTED)
    pages = (SearchPaginator if words else Paginator)(listed, PAGE_SIZE)
    page = pages.get_page(request.GET.get("page"))
    context = {
        "page": page,
        "states": STATES,
        # No index serves the other orders, so each refresh reads all of the person's jobs.
        "refresh_seconds": 10 if request.GET.get("sort") else 2,
        "clusters": Cluster.objects.visible_to(request.user).filter(logins__user=request.user).with_polls(),
        "can_cancel": any(not job.is_final for job in page),
    }
    return render(request, "jobs/list.html", context)


@require_safe
def job_detail(request: SignedInRequest, pk: UUID) -> HttpResponse:
    job = own_job(request, pk)
    members, site = job.members(), JobSettings.of(job.cluster)
    awaits_nodes = not job.is_final and wait_reasons.awaits_nodes(job)
    is_array = any(member.kind != JobKind.COMPONENT for member in members)
    interventions = job.cluster.interventions.filter(
        target=job.scheduler_id, owner=job.owner, state=Intervention.State.COMPLETED, created_at__gte=job.created_at
    )
    context = {
        "job": job,
        "is_array": is_array,
        "members": Paginator(members, GRID_SIZE if is_array else PAGE_SIZE).get_page(request.GET.get("page")),
        "ways": next_run.ways_to_rerun(job, members),
        "use": next_run.use_of(job, members),
        "needs": next_run.needs_of(job, members),
        "wait": wait_reasons.explain(job),
        "failed_boot": boots.failed_boot(job),
        "awaits_nodes": awaits_nodes,
        "is_stuck": awaits_nodes and wait_reasons.is_stuck(job),
        "down_nodes": down_nodes(job),
        "lost_parent": dependencies.cancelled_parent(job),
        "interventions": interventions.select_related("actor")[:1],
        "earlier_runs": job.children.filter(kind=JobKind.RUN).order_by("-started_at")[:RUNS_SHOWN],
        "is_monitored": site.prometheus_url or site.grafana_url,
        "is_settled": job.is_final and job.is_measured,
    }
    return render(request, "jobs/job.html", context)


@require_safe
def job_by_id(request: SignedInRequest, slug: str, job_id: str) -> HttpResponse:
    """Lists of the queue link here, so that they need not look up each row's job. Ids are reused: the latest counts."""
    jobs = Job.objects.visible_to(request.user).filter(cluster__slug=slug, scheduler_id=job_id.replace("\0", ""))
    job = jobs.first()
    if job is None:
        raise Http404
    part = request.GET.get("part", "").replace("\0", "")
    member = job.children.filter(scheduler_id=part, kind__in=[JobKind.TASK, JobKind.COMPONENT]).first()
    return redirect(reverse("job", args=[job.pk], query={"member": member.member} if member else None))


@require_POST
def change(request: SignedInRequest, pk: UUID, how: Callable[[Job, User], None]) -> HttpResponse:
    job = own_job(request, pk)
    try:
        how(job, request.user)
    except Conflict as cause:
        messages.warning(request, str(cause))
    return redirect(job)


@require_POST
def cancel_several(request: SignedInRequest) -> HttpResponse:
    jobs = Job.objects.visible_to(request.user).unfinished().select_related("login__user", "cluster")
    ticked = set(request.POST.getlist("job"))
    chosen = [job for job in jobs if "all" in request.POST or str(job.pk) in ticked]
    if not chosen:
        messages.warning(request, _why_none_is_cancelled(request))
        return _back_to_the_list(request)
    for job in chosen:
        cancel_job(job, request.user)
    messages.info(
        request, ngettext("%d job is being cancelled.", "%d jobs are being cancelled.", len(chosen)) % len(chosen)
    )
    return _back_to_the_list(request)


def _why_none_is_cancelled(request: SignedInRequest) -> str:
    if "all" in request.POST:
        return _("None of your jobs is running or pending.")
    if "job" in request.POST:
        return _("The selected jobs have ended already.")
    return _("Select the jobs to cancel.")


def _back_to_the_list(request: SignedInRequest) -> HttpResponse:
    """The form's address carries the list's filters."""
    return redirect(reverse("jobs", query=request.GET))


def own_job(request: SignedInRequest, pk: UUID) -> Job:
    return get_object_or_404(Job.objects.visible_to(request.user).select_related("cluster", "login"), pk=pk)
