"""The pages for people who connect with their own SSH client."""

import shlex
import uuid
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from accounts.authentication import SignedInRequest
from clusters.schedulers.scripts import Severity
from clusters.shell import ClusterError
from clusters.views.status import chosen_cluster
from interactive import launching, tunnels
from interactive.models import Session
from jobs import sessions
from jobs.composer import sizes
from jobs.composer.checks import script_checks
from jobs.composer.checks.messages import describe
from jobs.composer.composition import Composer
from jobs.composer.context import ComposerContext
from jobs.composer.fields import TimeField
from jobs.models import Job, JobSettings, JobTemplate
from jobs.submission.services import submit_job, working_login

RESERVATION = f"#!/bin/bash\n\n{sessions.MARK}\nsleep infinity\n"


class SessionForm(forms.Form):
    size = forms.ChoiceField(required=False)
    time_seconds = TimeField(
        label=_("Time limit (walltime)"),
        initial=3600,
        help_text=_("Also called walltime: the job is stopped after this long. Such as 30m or 2h."),
    )
    key = forms.UUIDField(initial=uuid.uuid4, widget=forms.HiddenInput)

    def __init__(self, cards: list[sizes.Card], data: Any) -> None:
        super().__init__(data)
        self.fields["size"].choices = [(card.size.name, "") for card in cards]  # type: ignore[attr-defined]


@require_http_methods(["GET", "HEAD", "POST"])
def interactive(request: SignedInRequest) -> HttpResponse:
    cluster, context = chosen_cluster(request)
    if not cluster:
        return redirect("home")
    composer = Composer(ComposerContext(working_login(cluster, request.user)))
    cards, login = sizes.cards(composer.context), composer.context.login
    form = SessionForm(cards, request.POST or None)
    if form.is_valid():
        size, seconds = form.cleaned_data["size"], form.cleaned_data["time_seconds"]
        if (program := request.POST.get("program", "")) != "shell":
            source = {"template": program} if program.isdecimal() else {"starter": "jupyter"}
            return redirect(
                reverse("compose", query={"cluster": cluster.slug, "size": size, "seconds": seconds} | source)
            )
        script = _reservation(composer, size, seconds)
        for problem in script_checks.check(composer, script).problems:
            if problem.severity is Severity.ERROR:
                form.add_error(None, describe(problem)[0])
        command = cluster.dialect.interactive_command(composer.context.read(script).components[0])
        if command and not form.errors:
            context |= {"command": shlex.join(command), "remote_command": tunnels.on_login_node(login, command)}
        elif not form.errors:
            return redirect(
                submit_job(request.user, cluster, composer.adopt(script), key=f"session-{form.cleaned_data['key']}")
            )
    templates = JobTemplate.objects.visible_to(request.user).filter(cluster=cluster, script__contains=sessions.MARK)
    context |= {
        "form": form,
        "cards": cards,
        "site": JobSettings.of(cluster),
        "templates": templates.defer("script"),
        "jobs": Job.objects.unfinished().filter(login=login, is_session=True),
    }
    return render(request, "jobs/interactive.html", context)


@never_cache
@require_safe
def way_in(request: SignedInRequest, pk: UUID) -> HttpResponse:
    """A fragment of a session's page, so that the page never waits for the cluster."""
    job = get_object_or_404(Job.objects.visible_to(request.user), pk=pk)
    context: dict[str, object] = {"job": job}
    if session := Session.objects.filter(job=job).first():
        return render(request, "interactive/_on_the_job_page.html", context | {"session": session})
    if job.state == "running":
        if command := tunnels.shell_command(job):
            context |= {"command": shlex.join(command), "remote_command": tunnels.on_login_node(job.login, command)}
        context["is_starting"] = is_starting = tunnels.has_program(job) and job.session != Job.Session.READY
        try:
            context["tunnel"] = None if is_starting else tunnels.tunnel_to(job)
        except ClusterError as error:
            context["error"] = error
    return render(request, "jobs/_way_in.html", context)


def _reservation(composer: Composer, size: str, seconds: int) -> str:
    return launching.with_resources(composer, RESERVATION, "session", launching.Resources(seconds, size))
