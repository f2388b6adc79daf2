"""What every page shares."""

from collections.abc import Callable

from django.conf import settings
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, HttpResponse
from django.utils.cache import patch_cache_control
from django.utils.functional import SimpleLazyObject

from accounts.models import Site
from portal.branding.brand import Brand


class FormRenderer(TemplatesSetting):
    form_template_name = "components/form.html"
    field_template_name = "components/field.html"


def site(request: HttpRequest) -> dict[str, object]:
    # A refresh keeps only the live part of the page, so it need not draw the rest or use up the messages.
    is_refresh = bool(getattr(request, "htmx", False))
    brand = SimpleLazyObject(lambda: Brand.of(Site.current()))  # So a refresh does not read it.
    return {
        "brand": brand,
        "portal_url": settings.PORTAL_URL,
        "help_url": settings.PORTAL_HELP_URL,
        "languages": settings.LANGUAGES,
        "csrf_cookie": settings.CSRF_COOKIE_NAME,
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
