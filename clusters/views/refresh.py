"""Answers a status page's refresh with 304 when the reader would see nothing new."""

from collections.abc import Callable
from hashlib import blake2b
from typing import TypeVar

from django.core.cache import cache
from django.http import HttpRequest, HttpResponse, HttpResponseNotModified
from django.template.loader import render_to_string
from django.utils import timezone, translation
from django_htmx.http import trigger_client_event

from clusters.models import Cluster

T = TypeVar("T")


def shared_by_refreshes(request: HttpRequest, key: str, read: Callable[[], list[T]]) -> list[T]:
    """Refreshes come by the hundred each second, and share one reading."""
    if not getattr(request, "htmx", False):
        return read()
    return cache.get_or_set(key, read, timeout=1) or []


def unless_unchanged(
    request: HttpRequest, cluster: Cluster, shown: object, draw: Callable[[str], HttpResponse]
) -> HttpResponse:
    """`shown` is all that the live part says of the snapshot. `draw` takes the tag that its refresh is to send."""
    poll = cluster.last_poll
    warning = cluster.is_stale and (cluster.name, poll.succeeded_at, poll.error)
    setting = translation.get_language(), timezone.get_current_timezone_name()
    tag = f'W/"{blake2b(repr((shown, warning, setting)).encode(), digest_size=12).hexdigest()}"'
    if not getattr(request, "htmx", False):
        return draw(tag)
    if request.headers.get("If-None-Match") == tag:
        age = render_to_string("clusters/_age.html", {"cluster": cluster}).strip()
        response: HttpResponse = trigger_client_event(HttpResponseNotModified(), "unchanged", {"age": age})
    else:
        response = draw(tag)
    # The page keeps the tag itself. A copy from the browser's cache would bring back an old age.
    response.headers["ETag"], response.headers["Cache-Control"] = tag, "no-store"
    return response
