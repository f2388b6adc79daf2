"""The parts of a job's page that read from the cluster. They are fragments, so that the page never waits for it."""

from uuid import UUID

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from accounts.authentication import SignedInRequest
from clusters.shell import ClusterError
from core.errors import Conflict
from jobs.detail import monitoring, scratch, scratch_fetching
from jobs.detail.output import STREAMS, NoOutput, output_source, read_output, shown_source
from jobs.models import FAILED_STATES, JobSettings
from jobs.views.jobs import own_job

SHOWN_BYTES = 64 * 1024


@require_safe
def output(request: SignedInRequest, pk: UUID) -> HttpResponse:
    """Unless a stream is chosen, a failure shows the end of its errors, if it wrote any."""
    job, chosen = own_job(request, pk), request.GET.get("stream")
    context: dict[str, object] = {"job": job}
    try:
        source = context["source"] = shown_source(job, request.GET.get("member", ""))
        has_errors = source.state in FAILED_STATES and source.stderr_path not in (source.stdout_path, "/dev/null")
        for stream in [chosen] if chosen in STREAMS else (["stderr"] if has_errors else []) + ["stdout"]:
            context["stream"] = stream
            chunk = read_output(job, request.user, stream=stream, member=source.member, offset=None, limit=SHOWN_BYTES)
            if chunk.data:
                break
        query = urlencode({"stream": stream, "member": source.member})
        context |= {"chunk": chunk, "query": query}
        if chunk.data and not source.is_final:
            context["follow"] = f"{reverse('job-new-output', args=[job.pk])}?{query}"
    except NoOutput as cause:
        context["no_output"] = cause
    except ClusterError as error:
        context["error"] = error
    is_complete = "follow" in context or (job.is_final and "error" not in context)
    return render(request, "jobs/_output.html", context | {"is_complete": is_complete})


@require_safe
def new_output(request: SignedInRequest, pk: UUID) -> HttpResponse:
    """Only what is past `offset`. `again` asks the page to load the end afresh."""
    job, query, offset = own_job(request, pk), request.GET, request.GET.get("offset", "")
    start, member = int(offset[:18]) if offset.isdecimal() else 0, query.get("member", "")
    try:
        is_over = output_source(job, member).is_final
        chunk = read_output(
            job, request.user, stream=query.get("stream", ""), member=member, offset=start, limit=SHOWN_BYTES
        )
    except NoOutput:
        return JsonResponse({"again": True})
    except ClusterError:
        return JsonResponse({"text": "", "next": start}, status=503)
    # The file was cut short, or grows faster than anyone reads.
    if chunk.size < start or chunk.size > chunk.end:
        return JsonResponse({"again": True})
    return JsonResponse(chunk.as_on_a_terminal | {"over": is_over})


@require_safe
def scratch_report(request: SignedInRequest, pk: UUID) -> HttpResponse:
    job = own_job(request, pk)
    context: dict[str, object] = {"job": job, "is_complete": job.is_final or not scratch.may_stage(job)}
    try:
        if job.scheduler_id and scratch.may_stage(job):
            report = scratch.read(job)
            context |= {"report": report, "leftovers": report.with_leftovers}
    except ClusterError as error:
        context |= {"error": error, "is_complete": False}
    return render(request, "jobs/_scratch.html", context)


@require_POST
def fetch_scratch(request: SignedInRequest, pk: UUID) -> HttpResponse:
    job = own_job(request, pk)
    try:
        leftovers = scratch.read(job).with_leftovers if job.scheduler_id else []
        for record, _command in leftovers:
            if record.name == request.POST.get("record"):
                return redirect(scratch_fetching.fetch(job, record))
        messages.warning(request, _("The job's notes no longer name that folder."))
    except ValidationError as problem:
        messages.warning(request, " ".join(problem.messages))
    except (ClusterError, Conflict) as problem:
        messages.warning(request, str(problem))
    return redirect(job)


@require_safe
def charts(request: SignedInRequest, pk: UUID) -> HttpResponse:
    job = own_job(request, pk)
    site, source = JobSettings.of(job.cluster), job
    context: dict[str, object] = {"job": job, "has_prometheus": bool(site.prometheus_url)}
    try:
        source = shown_source(job, request.GET.get("member", ""))
        if source.node_list and site.prometheus_url:
            context["charts"] = monitoring.charts_of(source, site)
    except (ClusterError, NoOutput) as error:
        context["error"] = error
    return render(request, "jobs/_charts.html", context | {"grafana": monitoring.grafana_link(source, site)})
