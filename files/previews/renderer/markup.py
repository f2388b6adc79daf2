"""Markdown and HTML from a file, as HTML that can be part of the portal's own page."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote, unquote, urlsplit

import nh3
from markdown_it import MarkdownIt

# No class, id, style or data attribute: the portal's styles and scripts, htmx among them, would act on those.
ATTRIBUTES = {
    "a": {"href", "title"},
    "img": {"src", "alt", "title", "width"},
    "ol": {"start"},
    "td": {"colspan", "rowspan", "align"},
    "th": {"colspan", "rowspan", "align"},
}
TAGS = nh3.ALLOWED_TAGS - {"area", "map", "nav", "header", "footer", "aside"} | {"tfoot"}
DROPPED_WHOLE = {"script", "style", "svg", "title", "iframe", "noscript", "textarea", "select"}
LINKED_SCHEMES = {"http", "https", "mailto"}
EMBEDDED_PICTURE = re.compile(r"data:image/(?:png|jpeg|gif|webp|svg\+xml)[;,]")
ALIGNED_CELL = re.compile(r'<(t[dh]) style="text-align:(\w+)">')
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@dataclass(frozen=True)
class Block:
    kind: str
    html: str = ""
    prompt: str = ""


@dataclass
class Markup:
    page: str
    """The address of a file's page, but for its path from the document's folder."""
    pictures: dict[str, str]
    """The same for a picture's bytes, by its suffix."""
    lacks_pictures: bool = False

    def from_markdown(self, text: str, attachments: Mapping[str, str] | None = None) -> str:
        return self.cleaned(ALIGNED_CELL.sub(r'<\1 align="\2">', MARKDOWN.render(text)), attachments)

    def cleaned(self, html: str, attachments: Mapping[str, str] | None = None) -> str:
        return nh3.clean(
            html,
            tags=TAGS,
            clean_content_tags=DROPPED_WHOLE,
            attributes=ATTRIBUTES,
            attribute_filter=partial(self._attribute, attachments or {}),
            url_schemes=LINKED_SCHEMES | {"data", "attachment"},
            link_rel="noopener noreferrer nofollow",
            set_tag_attribute_values={"img": {"loading": "lazy"}},
        )

    def _attribute(self, attachments: Mapping[str, str], _tag: str, name: str, value: str) -> str | None:
        if name == "href":
            return self._link(value)
        if name == "src":
            source = self._picture(attachments.get(unquote(value), value))
            self.lacks_pictures |= source is None
            return source
        return value

    def _link(self, address: str) -> str | None:
        if address.partition(":")[0].lower() in LINKED_SCHEMES:
            return address
        return self.page + path if (path := _local_path(address)) else None

    def _picture(self, address: str) -> str | None:
        if EMBEDDED_PICTURE.match(address):
            return address
        path = _local_path(address)
        start = self.pictures.get(path.rpartition(".")[2].lower())
        return start + path if start else None


def _local_path(address: str) -> str:
    """Quoted whole, so that it can only be the value of a parameter."""
    try:
        parts = urlsplit(address)
    except ValueError:
        return ""
    return "" if parts.scheme or parts.netloc else quote(unquote(parts.path), safe="")
