"""The pages of one's terminals."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from csp.decorators import csp_update
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.authentication import SignedInRequest
from clusters.shell import ClusterError
from clusters.views.status import chosen_cluster
from clusters.words.trouble import in_words
from core.errors import Conflict
from interactive import terminals, words
from interactive.forms import TerminalForm
from interactive.models import Terminal
from jobs.models import Job
from jobs.submission.services import working_login

# xterm.js draws with style elements and attributes, and noVNC with data: pictures. The policy on scripts stays strict.
draws_a_screen: Callable[..., Any] = csp_update(
    {"style-src": ["'self'", "'unsafe-inline'"], "img-src": ["'self'", "data:"]}
)


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def new_terminal(request: SignedInRequest) -> HttpResponse:
    """From the menu it leads to the newest one on the login node, or opens the first."""
    cluster, context = chosen_cluster(request)
    if not cluster:
        return redirect("home")
    login, form = working_login(cluster, request.user), TerminalForm(request.POST or None)
    if not form.is_bound and (newest := login.terminals.open().filter(job=None).last()):
        return redirect(newest)
    if form.is_valid():
        asked = form.cleaned_data
        job = asked["job"] and get_object_or_404(Job.objects.visible_to(request.user), pk=asked["job"])
        try:
            folder, key = asked["folder"] or "~", str(asked["key"])
            return redirect(terminals.open_terminal(request.user, cluster, key=key, folder=folder, job=job))
        except Conflict as cause:
            messages.warning(request, str(cause))
            return redirect("sessions")
        except ValidationError as error:
            form.add_error(None, error)
        except ClusterError as error:
            form.add_error(None, in_words(error))
    # Only a click in the portal opens one unasked, and only where there is no cluster to choose.
    is_wanted = request.headers.get("Sec-Fetch-Site") == "same-origin" and len(request.user.login_on) == 1
    return render(request, "interactive/new_terminal.html", context | {"form": form, "is_wanted": is_wanted})


@draws_a_screen
@require_safe
def terminal(request: SignedInRequest, pk: UUID) -> HttpResponse:
    own = Terminal.objects.visible_to(request.user).select_related("login__cluster", "job")
    shown = get_object_or_404(own, pk=pk)
    context = {"terminal": shown, "tabs": own.open(), "troubles": words.troubles_for(shown.login)}
    return render(request, "interactive/terminal.html", context)


@require_POST
def close(request: SignedInRequest, pk: UUID) -> HttpResponse:
    terminals.close_terminal(get_object_or_404(Terminal.objects.visible_to(request.user), pk=pk), request.user)
    messages.success(request, _("The terminal is being closed."))
    return redirect("sessions")
