from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from accounts.authentication import SignedInRequest
from accounts.models import AuditEvent


@require_safe
def audit_log(request: SignedInRequest) -> HttpResponse:
    if not request.user.is_staff:
        raise PermissionDenied(_("The audit log is for administrators."))
    page = Paginator(AuditEvent.objects.select_related("actor"), 50).get_page(request.GET.get("page"))
    return render(request, "accounts/audit.html", {"page": page})
