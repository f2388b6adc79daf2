from django import template
from django.template.defaultfilters import floatformat

register = template.Library()

HOUR = 3600


@register.filter
def hours(seconds: int) -> str:
    """A little is not nothing. A run that kept more than its own cores busy has idled for less than nothing."""
    if seconds <= 0:
        return "0"
    return f"< {floatformat(0.1, '1')}" if seconds < HOUR / 10 else floatformat(seconds / HOUR, "1g")
