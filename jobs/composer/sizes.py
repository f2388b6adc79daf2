"""Named sizes: proposed from each kind of GPU node, and shown with what is free."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.dispatch import receiver

from clusters.models import Cluster, Node, Partition
from clusters.signals import polled
from clusters.snapshot.cache import once
from clusters.snapshot.capacity import PartitionAccess
from clusters.snapshot.routing import QueueRouting
from jobs.composer.checks.schedulers import rules_of
from jobs.composer.context import ComposerContext
from jobs.models import ComposerSettings, Size

SHAPE = ("name", "partition", "gpu_type", "gpus", "cpus", "memory_mib")


def propose(nodes: Iterable[Node], partitions: Iterable[Partition] = ()) -> list[dict[str, Any]]:
    """For each partition and model: 1, 2, 4 ... GPUs, each with its share of the node's cores and memory."""
    kinds: dict[tuple[str, str], list[Node]] = defaultdict(list)
    routes = QueueRouting(partitions)
    # A partition that is reached only by a route has its sizes under the route's name.
    entrances = {name: [] if own.is_routed_only or own.is_hidden else [name] for name, own in routes.partitions.items()}
    for name, route in routes.partitions.items():
        for end in routes.ends(name) if route.destinations and not route.is_routed_only else ():
            entrances[end.name] = [*entrances[end.name], name]
    for node in nodes:
        for partition_name in {name for own in node.partitions for name in entrances.get(own, [own])}:
            for model in node.gpus:
                kinds[partition_name, model].append(node)
    in_partition, of_model = Counter(p for p, _model in kinds), Counter(model for _p, model in kinds)
    sizes = {}
    for (partition, model), alike in sorted(kinds.items()):
        if in_partition[partition] == 1:
            base = partition
        else:
            base = model if model and of_model[model] == 1 else f"{partition}-{model or 'gpu'}"
        most = max(node.gpus[model] for node in alike)
        for gpus in sorted({2**power for power in range(most.bit_length())} | {most}):
            # The least over the nodes that have so many, so that the size fits on each.
            shares = [(node, gpus / sum(node.gpus.values())) for node in alike if node.gpus[model] >= gpus]
            cpus = min(max(int(node.cpus * share + 1e-9), 1) for node, share in shares)
            memory = min(max(int(node.memory_mib * share + 1e-9), 1) for node, share in shares)
            name = f"{base}_{gpus}" if most > 1 else base
            sizes[name] = dict(zip(SHAPE, (name, partition, model, gpus, cpus, memory), strict=True))
    return list(sizes.values())


@receiver(polled)
def refresh_proposals(cluster: Cluster, **kwargs: Any) -> None:
    own = set(cluster.sizes.filter(is_proposed=False).values_list("name", flat=True))
    proposals = (
        propose(cluster.nodes.all(), cluster.partitions.all()) if ComposerSettings.of(cluster).propose_sizes else []
    )
    wanted = {size["name"]: size for size in proposals if size["name"] not in own}
    stored = cluster.sizes.filter(is_proposed=True)
    if wanted != {size["name"]: size for size in stored.values(*SHAPE)}:
        with transaction.atomic():
            stored.delete()
            Size.objects.bulk_create(Size(cluster=cluster, is_proposed=True, **size) for size in wanted.values())


@dataclass(frozen=True)
class Card:
    size: Size
    free: int | None
    """How many jobs of this size could start now; None where the portal cannot see."""
    gpu_memory_gb: int | None
    is_allowed: bool
    """At this time limit."""
    is_at_limit: bool = False
    """It would wait for a limit of the person's, whatever is free."""


def cards(context: ComposerContext, seconds: int | None = None) -> list[Card]:
    usable = {offer.name: offer for offer in context.open_offers}
    sizes = [size for size in context.sizes.values() if size.partition in usable]
    return [_card(context, usable[size.partition], size, seconds) for size in sizes]


def _card(context: ComposerContext, offer: PartitionAccess, size: Size, seconds: int | None) -> Card:
    prospect, free = rules_of(context).prospect(context, offer, size, seconds), None
    if context.cluster.is_connected and context.sees_nodes:
        free = _room_in(prospect.room_in, size, context.cluster) if prospect.room_in else 0
        if prospect.starts_now:
            free = max(free, 1)  # It may fit across nodes, though on no single one.
    return Card(size, free, gpu_memory(size, context), prospect.is_allowed, prospect.is_at_limit)


def _room_in(offer: PartitionAccess, size: Size, cluster: Cluster) -> int:
    counted: dict[Hashable, int] = once(cluster, "room for sizes", dict)
    key = offer.name, size.gpu_type, size.gpus, size.cpus, size.memory_mib
    if key not in counted:
        counted[key] = sum(room_for(size, node) for node in offer.capacity.nodes)
    return counted[key]


def room_for(size: Size, node: Node) -> int:
    room = [node.free_cpus // size.cpus, node.free_memory_mib // size.memory_mib]
    return min([*room, node.count_gpus(size.gpu_type, free=True) // size.gpus] if size.gpus else room)


def gpu_memory(size: Size, context: ComposerContext) -> int | None:
    """From the site's table, or from a model named such as a100-80gb or 1g.5gb."""
    in_name = re.search(r"(\d+)gb?$", size.gpu_type, re.IGNORECASE)
    return context.settings.gpu_memory_gb.get(size.gpu_type) or (int(in_name[1]) if in_name else None)
