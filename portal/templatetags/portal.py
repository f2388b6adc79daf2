"""Tags that every template has, for the frame of a page and the parts of it that keep themselves up to date."""

from datetime import datetime

from django import template
from django.template.defaultfilters import date
from django.utils import timezone
from django.utils.html import format_html

from portal import navigation

register = template.Library()


@register.filter
def ago(moment: datetime | None) -> str:
    """The browser turns this into "5 seconds ago" and keeps it true, even when the portal stops answering."""
    if not moment:
        return ""
    return format_html(
        '<time datetime="{exact}" data-age="{age}" title="{shown}">{shown}</time>',
        exact=moment.isoformat(),
        age=int((timezone.now() - moment).total_seconds()),
        shown=date(timezone.localtime(moment), "Y-m-d H:i:s T"),
    )


@register.inclusion_tag("components/sidebar.html", takes_context=True)
def sidebar(context: template.Context, inbox_count: int | None) -> dict[str, object]:
    request = context["request"]
    match = request.resolver_match
    return {
        "groups": navigation.sidebar_of(request.user),
        "route": match.url_name if match else "",
        "inbox_count": inbox_count,
    }


@register.simple_tag(takes_context=True)
def live(context: template.Context, seconds: int, element: str = "live", *, until: object = False) -> str:
    """The attributes of an element that is replaced by its new self every few seconds."""
    if until:
        return format_html('id="{}"', element)
    return format_html(
        'id="{0}" data-live hx-get="{1}" hx-trigger="every {2}s" hx-select="#{0}" hx-swap="outerHTML"',
        element,
        context["request"].get_full_path(),
        seconds,
    )
