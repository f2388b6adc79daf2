"""For Home, which belongs to an app that cannot import this one."""

from django import template

from portal.ops.status import Status

register = template.Library()


@register.inclusion_tag("console/_health_card.html")
def health_card() -> dict[str, object]:
    return {"concerns": Status().concerns}
