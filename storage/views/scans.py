import uuid

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from accounts.authentication import SignedInRequest
from core.errors import Conflict
from files.views.places import login_of, words_for
from storage.models import Scan
from storage.scans import services
from storage.views.page import render_storage


@require_POST
def start(request: SignedInRequest) -> HttpResponse:
    login, typed = login_of(request), request.POST.get("path", "")
    try:
        return redirect(services.start_scan(login.cluster, request.user, typed))
    except (ValidationError, Conflict) as problem:
        return render_storage(request, login, 422, scan_problem=words_for(problem), typed_path=typed)


@require_POST
def cancel(request: SignedInRequest, pk: uuid.UUID) -> HttpResponse:
    scan = get_object_or_404(Scan.objects.visible_to(request.user), pk=pk)
    services.cancel_scan(scan, request.user)
    return redirect(scan)
