"""What every page shares."""

from collections.abc import Callable

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.forms.renderers import TemplatesSetting
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.utils.cache import patch_cache_control
from django.views.decorators.http import require_safe


class FormRenderer(TemplatesSetting):
    form_template_name = "components/form.html"
    field_template_name = "components/field.html"


def site(request: HttpRequest) -> dict[str, object]:
    # A refresh keeps only the live part of the page, so it need not draw the rest or use up the messages.
    is_refresh = bool(getattr(request, "htmx", False))
    return {
        "portal_name": settings.PORTAL_SITE_NAME,
        "portal_url": settings.PORTAL_URL,
        "has_logo": bool(settings.PORTAL_LOGO),
        "help_url": settings.PORTAL_HELP_URL,
        "policy_url": settings.PORTAL_POLICY_URL,
        "languages": settings.LANGUAGES,
        "is_demo": settings.PORTAL_DEMO,
        "layout": "components/content_only.html" if is_refresh else "base.html",
    }


def uncached_fragments(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """A refresh has the address of its page, so Back would take the bare fragment from the browser's cache."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if getattr(request, "htmx", False):
            patch_cache_control(response, no_store=True)
        return response

    return middleware


@login_not_required
@require_safe
def logo(request: HttpRequest) -> FileResponse:
    if not settings.PORTAL_LOGO:
        raise Http404
    return FileResponse(settings.PORTAL_LOGO.open("rb"), headers={"Cache-Control": "max-age=3600"})
