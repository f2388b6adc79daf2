from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from accounts.authentication import SignedInRequest
from accounts.errors import Conflict
from clusters.models import Cluster, Intervention
from clusters.shell import ClusterError
from jobs.composer import dependencies
from jobs.models import Job
from jobs.output import NoOutput, output_source, read_output
from jobs.submission import cancel_job, hold_job

PAGE_SIZE = 50
SHOWN_BYTES = 64 * 1024


@require_safe
def job_list(request: SignedInRequest) -> HttpResponse:
    jobs = Job.objects.visible_to(request.user).prefetch_related("cluster")
    context = {
        "page": Paginator(jobs, PAGE_SIZE).get_page(request.GET.get("page")),
        "clusters": Cluster.objects.filter(logins__user=request.user),
    }
    return render(request, "jobs/list.html", context)


@require_safe
def job_detail(request: SignedInRequest, pk: UUID) -> HttpResponse:
    job = _own_job(request, pk)
    members = Paginator(job.members(), PAGE_SIZE).get_page(request.GET.get("page"))
    context: dict[str, object] = {"job": job, "members": members, "lost_parent": dependencies.cancelled_parent(job)}
    context["interventions"] = job.cluster.interventions.filter(
        target=job.scheduler_id, owner=job.owner, state=Intervention.State.COMPLETED, created_at__gte=job.created_at
    ).select_related("actor")[:1]
    return render(request, "jobs/job.html", context)


@require_safe
def job_output(request: SignedInRequest, pk: UUID) -> HttpResponse:
    """A fragment of its own, so that the job's page never waits for the cluster."""
    job, stream = _own_job(request, pk), request.GET.get("stream", "stdout")
    context: dict[str, object] = {"job": job, "stream": stream}
    try:
        member = request.GET.get("member", "")
        context["source"] = output_source(job, member)
        context["chunk"] = read_output(job, request.user, stream=stream, member=member, offset=None, limit=SHOWN_BYTES)
    except NoOutput as cause:
        context["no_output"] = cause
    except ClusterError as error:
        context["error"] = error
    return render(request, "jobs/_output.html", context | {"is_complete": job.is_final and "error" not in context})


@require_POST
def cancel(request: SignedInRequest, pk: UUID) -> HttpResponse:
    job = _own_job(request, pk)
    cancel_job(job, request.user)
    return redirect(job)


@require_POST
def hold(request: SignedInRequest, pk: UUID, held: bool) -> HttpResponse:
    job = _own_job(request, pk)
    try:
        hold_job(job, request.user, held=held)
    except Conflict as cause:
        messages.warning(request, str(cause))
    return redirect(job)


def _own_job(request: SignedInRequest, pk: UUID) -> Job:
    return get_object_or_404(Job.objects.visible_to(request.user).select_related("cluster", "login"), pk=pk)
