"""Tags that every template has, for the components in templates/components/."""

from datetime import datetime
from html import escape
from typing import Any

from django import template
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import Truncator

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


@register.filter
def words_for(thing: Any, field: str) -> str:
    """get_FIELD_display() translates every choice to find the one."""
    value = getattr(thing, field)
    return str(next((words for own, words in thing._meta.get_field(field).choices if own == value), value))


@register.simple_tag
def state(thing: Any, tone: str = "") -> str:
    """A state as a colour and a word."""
    words = getattr(thing, "state_words", "") or words_for(thing, "state")
    return SafeString(f'<span class="state {escape(tone or tone_of(thing))}">{escape(words)}</span>')


@register.filter
def ago(moment: datetime | None) -> str:
    """The browser turns this into "5 seconds ago" and keeps it true, even when the portal stops answering."""
    if not moment:
        return ""
    shown, age = escape(timestamp(moment)), int((timezone.now() - moment).total_seconds())
    return SafeString(f'<time datetime="{moment.isoformat()}" data-age="{age}" title="{shown}">{shown}</time>')


@register.filter
def timestamp(moment: datetime) -> str:
    """The same in every language, so it can do without the `date` filter, which takes ten times as long."""
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S %Z}"


@register.filter
def clip(thing: object, most: int) -> str:
    """As `truncatechars`, which is slow even where there is nothing to cut."""
    text = str(thing)
    return text if len(text) <= most else Truncator(text).chars(most)


@register.simple_tag(takes_context=True)
def nav_link(context: template.Context, route: str, label: str, also: str = "", count: int = 0) -> str:
    """`also` names the other routes under which this link is the current one."""
    match = context["request"].resolver_match
    current = ' aria-current="page"' if match and match.url_name in (route, *also.split()) else ""
    badge = f' <span class="count">{count:d}</span>' if count else ""
    return SafeString(f'<a href="{escape(reverse(route))}"{current}>{escape(str(label))}{badge}</a>')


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
