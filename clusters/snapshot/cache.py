"""Each process works out once what many pages need of one snapshot. Threads share a value, so never alter one."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, TypeVar
from uuid import UUID

from cachetools import LRUCache

from clusters.models import Cluster

MOST_KEPT = 100  # For each cluster.

T = TypeVar("T")


@dataclass
class Entry:
    """It has a lock of its own, so that making one value holds up only those who want the same."""

    lock: Lock = field(default_factory=Lock)
    is_made: bool = False
    value: Any = None


class SnapshotValues:
    """What has been worked out from one snapshot."""

    def __init__(self, snapshot_id: UUID) -> None:
        self.snapshot_id = snapshot_id
        self._entries: LRUCache[Hashable, Entry] = LRUCache(MOST_KEPT)
        self._lock = Lock()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            entry = self._entries.setdefault(key, Entry())
        with entry.lock:
            if not entry.is_made:
                entry.value = make()
                entry.is_made = True
        value: T = entry.value
        return value


_by_cluster: dict[int, SnapshotValues] = {}


def once(cluster: Cluster, key: Hashable, make: Callable[[], T]) -> T:
    """`key` must hold all that the result depends on, other than the snapshot. Whoever asks meanwhile waits for it."""
    if not (cluster.snapshot_id and cluster.is_connected):
        return make()
    values = _by_cluster.get(cluster.pk)
    if values is None or values.snapshot_id != cluster.snapshot_id:
        values = _by_cluster[cluster.pk] = SnapshotValues(cluster.snapshot_id)
    return values.get(key, make)
