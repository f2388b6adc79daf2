"""How a job was submitted from a shell. It is a fragment, so that the job's page never waits for the cluster."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.authentication import SignedInRequest
from clusters.shell import ClusterError
from jobs.composer.next_run import recovery
from jobs.views.jobs import own_job


@require_safe
def command(request: SignedInRequest, pk: UUID) -> HttpResponse:
    job = own_job(request, pk)
    context: dict[str, object] = {"job": job}
    try:
        if job.scheduler_id:
            record = context["record"] = recovery.as_submitted(job)
            context["script"] = (record.script or b"").decode(errors="replace")
    except ClusterError as error:
        context["error"] = error
    return render(request, "jobs/_command.html", context)
