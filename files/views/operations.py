"""How a person's operations are doing. These pages read only the database."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import trigger_client_event

from accounts.authentication import SignedInRequest
from core.errors import Conflict, TooManyAttempts
from files.models import Operation
from files.operations import services
from files.operations.panel import panel_of
from files.operations.words import Summary
from files.trash import services as trash
from files.views.places import login_of, render_page
from jobs.submission.services import working_login

PAGE_SIZE = 50


@require_safe
@never_cache
def history(request: SignedInRequest) -> HttpResponse:
    login = login_of(request)
    page = Paginator(
        Operation.objects.involving(login).annotate(trashed_count=Count("trashed")).order_by("-created_at"), PAGE_SIZE
    ).get_page(request.GET.get("page"))
    summaries = [Summary(operation) for operation in page]
    is_settled = not any(operation.is_open for operation in page)
    return render_page(request, login, "operations", None, page=page, summaries=summaries, is_settled=is_settled)


@require_safe
@never_cache
def panel(request: SignedInRequest) -> HttpResponse:
    """Once an operation has ended, the page around it is told to look again."""
    context = panel_of(login_of(request))
    response = render(request, "files/_operations.html", context)
    has_ended = request.GET.get("open") != context["open_digest"]
    return trigger_client_event(response, "files-changed") if has_ended else response


@require_POST
def change(request: SignedInRequest, pk: UUID) -> HttpResponse:
    operation = get_object_or_404(Operation.objects.visible_to(request.user), pk=pk)
    login = working_login(operation.login.cluster, request.user)
    try:
        if "cancel" in request.POST:
            services.cancel_operation(operation)
        elif "go_on" in request.POST:
            services.go_on(operation)
        else:
            if "undo" in request.POST:
                trash.restore(operation.trashed.all())
            services.dismiss_operation(operation)
    except (Conflict, TooManyAttempts) as refusal:
        messages.warning(request, str(refusal))
    back = request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(back, request.get_host())
    return redirect(back if is_ours else f"{reverse('files-operations')}?cluster={login.cluster.slug}")
