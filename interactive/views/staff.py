"""Staff see everyone's sessions and terminals, and can end them. Nothing here leads into one."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from accounts.authentication import SignedInRequest
from core.staff import staff_only
from interactive import sessions, terminals
from interactive.forms import ReasonForm
from interactive.models import Terminal
from jobs.models import Job
from jobs.models.job import JobQuerySet


@require_safe
@staff_only
def overview(request: SignedInRequest) -> HttpResponse:
    open_terminals = Terminal.objects.open().select_related("login__user", "login__cluster", "job")
    return render(
        request, "interactive/staff.html", {"jobs": _session_jobs().unfinished(), "terminals": open_terminals}
    )


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
def end(request: SignedInRequest, pk: UUID) -> HttpResponse:
    """`pk` is a terminal's, or that of a session's job."""
    target = Terminal.objects.filter(pk=pk).first() or get_object_or_404(_session_jobs(), pk=pk)
    form = ReasonForm(request.POST or None)
    if not form.is_valid():
        context = {"form": form, "login": target.login, "is_terminal": isinstance(target, Terminal)}
        return render(request, "interactive/staff_end.html", context)
    if isinstance(target, Terminal):
        terminals.close_terminal(target, request.user, form.cleaned_data["reason"])
    else:
        sessions.end_session(target, request.user, form.cleaned_data["reason"])
    messages.success(request, _("It is being ended."))
    return redirect("console-sessions")


def _session_jobs() -> JobQuerySet:
    return Job.objects.filter(is_session=True).select_related("login__user", "cluster", "app_session")
