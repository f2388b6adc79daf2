"""Where one person could start a job now, node by node."""

from dataclasses import dataclass

from clusters.models import Node
from clusters.snapshot.capacity import Capacity, PartitionAccess
from jobs.composer.checks.schedulers import rules_of
from jobs.composer.context import ComposerContext
from jobs.composer.sizes import room_for
from jobs.models import Size


@dataclass(frozen=True)
class Opening:
    node: Node
    ways: list[tuple[PartitionAccess, PartitionAccess]]
    """The partitions that lead to it, each with the one where a job would land."""
    context: ComposerContext

    @property
    def partitions(self) -> list[str]:
        """Those that the person can name to get it."""
        return list(dict.fromkeys(offer.name for offer, _end in self.ways))

    @property
    def sizes(self) -> list[Size]:
        could_start = rules_of(self.context).could_start
        return [
            size
            for size in self.context.sizes.values()
            if any(offer.name == size.partition and could_start(self.context, end, size) for offer, end in self.ways)
            and room_for(size, self.node)
        ]


def openings(context: ComposerContext) -> tuple[Capacity, list[Opening]]:
    """Each node once, and the most free GPUs first. One with no free core can start nothing."""
    # A reservation's part of a node is an opening of its own.
    ways: dict[tuple[str, str], tuple[Node, list[tuple[PartitionAccess, PartitionAccess]]]] = {}
    for offer in context.open_offers:
        for end in offer.destinations or [offer]:
            is_working = all(own.partition.accepts_jobs and own.partition.starts_jobs for own in (offer, end))
            if end.accounts and is_working and rules_of(context).could_start(context, end, None):
                part = end.name if end.partition.reservation else ""
                for node in end.capacity.nodes:
                    ways.setdefault((node.name, part), (node, []))[1].append((offer, end))
    found = [Opening(node, own, context) for node, own in ways.values() if node.free_cpus]
    found.sort(
        key=lambda opening: (-opening.node.count_gpus(None, free=True), -opening.node.free_cpus, opening.node.name)
    )
    return Capacity([opening.node for opening in found]), found
