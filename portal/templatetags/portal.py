"""Tags that every template has, for the components in templates/components/."""

from datetime import datetime
from typing import Any

from django import template
from django.template.defaultfilters import date
from django.utils import timezone
from django.utils.html import format_html

register = template.Library()

TONES = {
    "good": ("completed", "active", "ready", "proven", "idle"),
    "busy": ("running", "starting", "mixed", "allocated", "booting"),
    "wait": (
        "submitting",
        "unconfirmed",
        "pending",
        "held",
        "suspended",
        "wanted",
        "exists",
        "listed",
        "draining",
        "joining",
        "parting",
    ),
    "bad": ("failed", "rejected", "timeout", "out_of_memory", "node_failure", "declined", "taken", "down"),
}
TONE_OF = {state: tone for tone, states in TONES.items() for state in states}


@register.filter(name="tone")
def tone_of(thing: Any) -> str:
    return TONE_OF.get(thing.state, "plain")


@register.simple_tag
def state(thing: Any, tone: str = "") -> str:
    """A state as a colour and a word."""
    words = getattr(thing, "state_words", "") or thing.get_state_display()
    return format_html('<span class="state {}">{}</span>', tone or tone_of(thing), words)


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


@register.inclusion_tag("components/nav_link.html", takes_context=True)
def nav_link(context: template.Context, route: str, label: str, also: str = "", count: int = 0) -> dict[str, object]:
    """`also` names the other routes under which this link is the current one."""
    match = context["request"].resolver_match
    is_current = match and match.url_name in (route, *also.split())
    return {"route": route, "label": label, "is_current": is_current, "count": count}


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
