"""For templates/django/forms/widgets/, which give Django's own markup without an include for each option and input."""

from collections.abc import Iterable
from html import escape
from typing import Any

from django import template
from django.utils.safestring import SafeString

register = template.Library()


@register.filter
def attributes(attrs: dict[str, object]) -> SafeString:
    given = ((escape(name), value) for name, value in attrs.items() if value is not False)
    return SafeString("".join(f" {name}" if value is True else f' {name}="{_text(value)}"' for name, value in given))


@register.filter
def options(groups: Iterable[tuple[object, list[dict[str, Any]], int]]) -> SafeString:
    lines = []
    for title, choices, _index in groups:
        own = [_option(choice) for choice in choices]
        lines += [f'<optgroup label="{_text(title)}">', *own, "</optgroup>"] if title else own
    return SafeString("\n".join(lines))


def _option(choice: dict[str, Any]) -> str:
    return f'<option value="{_text(choice["value"])}"{attributes(choice["attrs"])}>{_text(choice["label"])}</option>'


def _text(value: object) -> str:
    return value if isinstance(value, SafeString) else escape(str(value))
