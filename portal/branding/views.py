from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from accounts.models import Logo, Site
from portal.branding import colours

# An SVG file that is opened by its own address is a document, and could otherwise run a script as the portal.
INERT = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"}
FOR_AN_HOUR = {"Cache-Control": "max-age=3600"}


@login_not_required
@require_safe
def logo(request: HttpRequest) -> HttpResponseBase:
    """Pages ask for a logo by its name, so a new one shows at once."""
    if name := request.GET.get("name") or Site.current().logo:
        kept = get_object_or_404(Logo, name=name)
        return HttpResponse(bytes(kept.content), kept.media_type, headers=INERT | FOR_AN_HOUR)
    if not settings.PORTAL_LOGO:
        raise Http404
    return FileResponse(settings.PORTAL_LOGO.open("rb"), headers=INERT | FOR_AN_HOUR)


@login_not_required
@require_safe
def accent(request: HttpRequest, colour: str) -> HttpResponse:
    return HttpResponse(colours.stylesheet(f"#{colour}"), "text/css", headers=FOR_AN_HOUR)


@login_not_required
@require_safe
def policy(request: HttpRequest) -> HttpResponse:
    if settings.PORTAL_POLICY_URL:
        return redirect(settings.PORTAL_POLICY_URL)
    return render(request, "policy.html", {"site": Site.current()})
