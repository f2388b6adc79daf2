"""The Health page. It reads only the database, so it answers while a cluster hangs."""

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from core.staff import staff_only
from portal.ops import checkups
from portal.ops.status import Status

WORST_FIRST = ("failed", "warning", "ok")


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
def health(request: SignedInRequest) -> HttpResponse:
    if request.method == "POST":
        checkups.ask(request.user)
        return redirect("console-health")
    status = Status()
    found = status.checkup.findings if status.checkup else []
    findings = sorted(found, key=lambda finding: WORST_FIRST.index(finding["level"]))
    context = {"status": status, "findings": findings, "seconds": 2 if status.next_checkup else 5}
    return render(request, "console/health.html", context)
