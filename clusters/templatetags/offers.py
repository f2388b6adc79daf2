"""A partition's card. Most look the same to most people, and are drawn once for each snapshot."""

from collections.abc import Hashable
from dataclasses import replace

from django import template
from django.template.loader import render_to_string

from accounts.models import User
from clusters.capacity import Offer
from clusters.memo import drawn_once
from clusters.models import Cluster
from clusters.queue_reading import QueueReader

register = template.Library()


@register.simple_tag
def offer_cards(cluster: Cluster, offers: list[Offer], user: User, *, detailed: bool = False) -> list[str]:
    reader = QueueReader(cluster, user)
    sight = reader.sight
    page = {"cluster": cluster, "detailed": detailed, "has_login": bool(user.login_on), "sight": sight}
    drawn: dict[Hashable, str] = drawn_once(
        cluster, ("offers", cluster.slug, detailed, page["has_login"], sight.all_jobs, sight.nodes), dict
    )

    def draw(offer: Offer) -> str:
        return render_to_string("clusters/_offer.html", page | {"offer": offer})

    def card(offer: Offer) -> str:
        if not sight.all_jobs:
            counts = reader.count_jobs({offer.name, *(end.name for end in offer.destinations)})
            offer = replace(offer, running=counts["running"], waiting=counts["waiting"])
        if offer.membership:
            return draw(offer)
        project = offer.project and (offer.project.slug, offer.project.name)
        limits = detailed and repr([own.for_one_user for own in (offer, *offer.destinations)])
        longest = detailed and offer.longest_seconds
        key = offer.name, offer.is_open, offer.is_barred, project, limits, longest, offer.running, offer.waiting
        return drawn.get(key) or drawn.setdefault(key, draw(offer))

    return [card(offer) for offer in sight.among(offers) if not offer.partition.is_routed_only]
