from django import forms, template
from django.utils.translation import get_language

from jobs.composer import markers

register = template.Library()
register.filter("folded", markers.folded)

_drawn: dict[tuple[type, str, str], str] = {}


@register.filter
def blank(field: forms.BoundField) -> str:
    """The page's script fills the fields in, so one that is declared and offers no choices is drawn once for all."""
    form = field.form
    is_declared = isinstance(form, forms.Form) and field.name in form.declared_fields
    if form.is_bound or not is_declared or isinstance(field.field, forms.ChoiceField):
        return field.as_field_group()
    key = type(form), field.html_name, get_language()
    if key not in _drawn:
        _drawn[key] = field.as_field_group()
    return _drawn[key]
