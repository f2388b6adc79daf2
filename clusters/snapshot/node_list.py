"""Finding and ordering the nodes of a snapshot, which are in memory already."""

from collections.abc import Mapping
from operator import attrgetter

from clusters.models import Cluster, Node
from clusters.snapshot.cache import once
from clusters.snapshot.capacity import Capacity
from core.sorting import SortKey

NODE_SORTS: dict[str, SortKey[Node]] = {
    "name": attrgetter("name"),
    "state": attrgetter("state"),
    "cpus": attrgetter("cpus_used"),
    "memory": attrgetter("memory_used_mib"),
    "gpus": lambda node: node.count_gpus(None, free=True) if node.gpus else None,
}


def matching_nodes(nodes: list[Node], query: Mapping[str, str]) -> list[Node]:
    if words := query.get("q", "").strip().casefold():
        nodes = [node for node in nodes if any(words in name.casefold() for name in _names_of(node))]
    if state := query.get("state"):
        nodes = [node for node in nodes if node.state == state]
    if partition := query.get("partition"):
        nodes = [node for node in nodes if partition in node.partitions]
    return nodes


def partitions_of(cluster: Cluster) -> list[str]:
    """Those that the nodes name."""
    nodes = Capacity.of(cluster).nodes
    return once(cluster, "node partitions", lambda: sorted({name for node in nodes for name in node.partitions}))


def _names_of(node: Node) -> list[str]:
    return [node.name, *node.features, *node.gpus]
