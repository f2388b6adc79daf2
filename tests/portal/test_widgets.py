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
