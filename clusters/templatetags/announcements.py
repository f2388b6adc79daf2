from django import template

from clusters.models import Announcement

register = template.Library()


@register.inclusion_tag("clusters/_announcements.html")
def public_announcements() -> dict[str, object]:
    return {"announcements": Announcement.objects.public().select_related("cluster")}
