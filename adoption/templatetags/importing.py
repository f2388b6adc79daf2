from django import template

from adoption.invitations.standing import Standing
from adoption.models import Arrivals
from clusters.models import Cluster

register = template.Library()

TONES = {Standing.JOINED: "good", Standing.SIGNED_IN: "wait", Standing.INVITED: "busy"}


@register.simple_tag
def arrivals(cluster: Cluster | None = None) -> list[Arrivals]:
    """By default on every cluster."""
    rows = Arrivals.objects.filter(cluster__is_retired=False).select_related("cluster").order_by("pk")
    return list(rows.filter(cluster=cluster) if cluster else rows)


@register.filter
def standing_words(standing: str) -> str:
    return str(Standing(standing).label)


@register.filter
def standing_tone(standing: str) -> str:
    return TONES.get(Standing(standing), "plain")
