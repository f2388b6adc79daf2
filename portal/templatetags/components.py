"""The components that pages are built from. Every template has these tags, and the demo shows them all."""

from collections.abc import Iterable
from functools import cache
from typing import Any
from urllib.parse import urlencode

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString
from lucide.templatetags.lucide import lucide

from core.charts import Chart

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


def _draw(context: template.Context, component: str, **values: object) -> SafeString:
    assert context.template
    with context.push(**values):
        return context.template.engine.get_template(f"components/{component}.html").render(context)


@register.simple_tag
@cache
def icon(name: str) -> str:
    """One of lucide's icons. It is decoration, so the words beside it must be enough."""
    drawing: str = lucide(name, size=16, **{"class": "icon", "aria-hidden": "true"})
    return drawing


@register.filter(name="tone")
def tone_of(thing: Any) -> str:
    return TONE_OF.get(thing.state, "plain")


@register.simple_tag
def badge(words: str, tone: str = "plain") -> str:
    """A state as a colour and a word. The tones are those of TONES, and plain."""
    return format_html('<span class="state {}">{}</span>', tone, words)


@register.simple_tag
def state(thing: Any, tone: str = "") -> str:
    """The badge of anything that has a `state`."""
    return badge(getattr(thing, "state_words", "") or thing.get_state_display(), tone or tone_of(thing))


@register.filter
def taken_of(free: int, total: int) -> int:
    """For a meter whose label says what is free."""
    return total - free


@register.simple_block_tag
def meter(content: str, used: float, total: float) -> str:
    """A bar and its label. The filled part is always what is in use, so a full bar means that nothing is free."""
    bar = format_html('<meter value="{}" max="{}"></meter>', used, total) if total else ""
    return format_html('<label class="meter">{}<span>{}</span></label>', bar, content)


@register.simple_tag(takes_context=True)
def chart(context: template.Context, shown: Chart) -> str:
    """It brings its own script and stylesheet. Several stand side by side in an element of the class `charts`."""
    return _draw(context, "chart", chart=shown)


@register.simple_block_tag(takes_context=True)
def page_header(context: template.Context, content: str, title: str, lead: str = "") -> str:
    return _draw(context, "page_header", title=title, lead=lead, actions=content)


@register.simple_block_tag(takes_context=True)
def empty_state(context: template.Context, content: str, symbol: str = "inbox") -> str:
    return _draw(context, "empty_state", symbol=symbol, content=content)


@register.simple_block_tag(takes_context=True)
def dialog(context: template.Context, content: str, name: str, title: str) -> str:
    """A button opens it with `data-opens="NAME"`. It opens by itself if a field in it has an error."""
    return _draw(context, "dialog", name=name, title=title, content=content)


@register.simple_block_tag(takes_context=True)
def table(context: template.Context, content: str, name: str = "", is_long: bool = False) -> str:
    """A table with a `name` keeps its place through a refresh. One that `is_long` scrolls within the page."""
    return _draw(context, "table", name=name, is_long=is_long, content=content)


@register.simple_tag(takes_context=True)
def sort_heading(context: template.Context, key: str, label: str, style: str = "") -> str:
    query = {name: text for name, text in context["request"].GET.items() if name != "page"}
    order = {key: "ascending", f"-{key}": "descending"}.get(query.get("sort", ""), "none")
    query["sort"] = f"-{key}" if order == "ascending" else key
    return format_html('<th class="{}" aria-sort="{}"><a href="?{}">{}</a></th>', style, order, urlencode(query), label)


@register.simple_block_tag(takes_context=True)
def filter_bar(context: template.Context, content: str, placeholder: str = "", keeps: str = "cluster view sort") -> str:
    """Filters that live in the address. With a `placeholder`, it has a search field named `q`.

    `keeps` names the parts of the address that are not filters, and so stay when the filters change.
    """
    query = {name: text for name, text in context["request"].GET.items() if text and name != "page"}
    kept = {name: text for name, text in query.items() if name in keeps.split()}
    values = {"kept": kept.items(), "unfiltered": urlencode(kept), "is_filtered": query != kept}
    return _draw(context, "filter_bar", placeholder=placeholder, content=content, **values)


@register.simple_tag(takes_context=True)
def filter_select(
    context: template.Context, name: str, label: str, choices: Iterable[tuple[object, str]], any: str = ""
) -> str:
    """`any` is the text of a first choice that does not filter."""
    options = [(str(value), words) for value, words in choices]
    chosen = context["request"].GET.get(name, "")
    return _draw(context, "filter_select", name=name, label=label, options=options, any=any, chosen=chosen)


@register.simple_block_tag(takes_context=True)
def selection(context: template.Context, content: str, action: str = "", name: str = "ticked") -> str:
    """The actions on the rows whose checkboxes have `form="NAME"`. It shows only while a row is selected."""
    return _draw(context, "selection", action=action, name=name, content=content)
