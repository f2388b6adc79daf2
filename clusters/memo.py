"""Each process works out once what many pages need of one snapshot. Threads share it: never alter a value."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from threading import Lock
from typing import Any, TypeVar
from uuid import UUID

from django.utils import timezone, translation

from clusters.models import Cluster

# For each cluster. A page of the queue takes about 150 kB.
MOST_KEPT = 100

T = TypeVar("T")


@dataclass
class Slot:
    lock: Lock = field(default_factory=Lock)
    value: Any = None


_kept: dict[int, tuple[UUID, Callable[[Hashable], Slot]]] = {}


def once(cluster: Cluster, key: Hashable, make: Callable[[], T]) -> T:
    """`key` must hold all that the result depends on, other than the snapshot. Whoever asks meanwhile waits for it.

    Many small results share one dict, which may be added to, so that they do not push the large ones out.
    """
    if not (cluster.snapshot_id and cluster.is_connected):
        return make()
    kept = _kept.get(cluster.pk)
    if not kept or kept[0] != cluster.snapshot_id:
        kept = _kept[cluster.pk] = cluster.snapshot_id, lru_cache(MOST_KEPT)(lambda key: Slot())
    slot = kept[1](key)
    with slot.lock:
        if slot.value is None:
            slot.value = make()
        value: T = slot.value
    return value


def drawn_once(cluster: Cluster, key: Hashable, draw: Callable[[], T]) -> T:
    """For what people read: it is in their language and zone, and counts time left from the poll."""
    setting = translation.get_language(), timezone.get_current_timezone_name(), cluster.last_poll.succeeded_at
    return once(cluster, (key, *setting), draw)
