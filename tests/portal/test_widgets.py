import re
from pathlib import Path

import pytest
from django import forms
from django.forms.renderers import DjangoTemplates
from django.test.html import parse_html

from portal.pages import FormRenderer
from tests.support import HOSTILE

ATTRS = {"title": HOSTILE, "required": True, "disabled": False, "size": 1000}
CHOICES = [("", "None"), (1000, 1000), (HOSTILE, [(HOSTILE, HOSTILE), (2.5, "Half")])]


@pytest.mark.parametrize("widget", [forms.TextInput(), forms.CheckboxInput(), forms.SelectMultiple(choices=CHOICES)])
@pytest.mark.parametrize("value", [None, HOSTILE, 1000])
def test_the_quicker_widgets_give_djangos_own_markup(widget, value):
    ours, theirs = (widget.render("x", value, ATTRS, renderer) for renderer in (FormRenderer(), DjangoTemplates()))
    assert parse_html(ours) == parse_html(theirs)


def test_no_list_lets_the_browser_restore_its_ticks():
    """After Back, Chromium ticks by position. Where a row has come or gone, that is someone else's box."""
    pages = "".join(path.read_text() for path in (Path(__file__).parents[2] / "templates").rglob("*.html"))
    boxes = re.findall(r'<input type="checkbox"[^>]* value="\{\{[^>]*>', pages)
    assert boxes
    assert [box for box in boxes if 'autocomplete="off"' not in box] == []
