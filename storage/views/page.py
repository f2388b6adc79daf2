"""The Storage page. It shows what is stored, and uses no SSH."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.authentication import SignedInRequest
from clusters.models import Login
from files.views.places import login_of
from storage.models import Scan
from storage.quotas.standing import standings_of
from storage.scans.findings import open_folder


@require_safe
def storage(request: SignedInRequest) -> HttpResponse:
    return render_storage(request, login_of(request))


def render_storage(request: SignedInRequest, login: Login, status: int = 200, **context: Any) -> HttpResponse:
    standings = {standing.login.cluster: standing for standing in standings_of(request.user)}
    context |= {"login": login, "cluster": login.cluster, "clusters": standings, "standing": standings[login.cluster]}
    return render(request, "storage/page.html", context | _scans(request, login), status=status)


def _scans(request: SignedInRequest, login: Login) -> dict[str, Any]:
    """The one that the address names, or else the latest. An old link leads to the latest too."""
    scans = list(login.scans.defer("findings", "checkpoint"))
    scan = next((one for one in scans if str(one.pk) == request.GET.get("scan")), scans[0] if scans else None)
    by_files = request.GET.get("by") == "files"
    opened = scan and (
        open_folder(scan, request.GET.get("folder", ""), by_files=by_files) or open_folder(scan, by_files=by_files)
    )
    others = [one for one in scans if one != scan and one.state in (Scan.State.RUNNING, Scan.State.COMPLETED)]
    return {"earlier_scans": others, "scan": scan, "opened": opened, "by_files": by_files}
