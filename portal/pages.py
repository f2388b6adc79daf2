"""What every page shares."""

from django.conf import settings
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest


class FormRenderer(TemplatesSetting):
    form_template_name = "components/form.html"
    field_template_name = "components/field.html"


def site(request: HttpRequest) -> dict[str, object]:
    # A refresh keeps only the live part of the page, so it need not draw the rest or use up the messages.
    is_refresh = bool(getattr(request, "htmx", False))
    return {
        "portal_name": settings.PORTAL_SITE_NAME,
        "portal_url": settings.PORTAL_URL,
        "is_demo": settings.PORTAL_DEMO,
        "layout": "components/content_only.html" if is_refresh else "base.html",
    }
