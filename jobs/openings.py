"""Where one person could start a job now, node by node."""

from dataclasses import dataclass

from clusters.capacity import Capacity, Offer
from clusters.models import Node
from jobs.composer.sizes import room_for
from jobs.composer.workbench import Workbench
from jobs.models import Size


@dataclass(frozen=True)
class Opening:
    node: Node
    ways: list[tuple[Offer, Offer]]
    """The partitions that lead to it, each with the one where a job would land."""
    bench: Workbench

    @property
    def partitions(self) -> list[str]:
        """Those that the person can name to get it."""
        return list(dict.fromkeys(offer.name for offer, _end in self.ways))

    @property
    def sizes(self) -> list[Size]:
        return [
            size
            for size in self.bench.sizes.values()
            if any(offer.name == size.partition and _is_allowed(size, end) for offer, end in self.ways)
            and room_for(size, self.node)
        ]


def openings(bench: Workbench) -> tuple[Capacity, list[Opening]]:
    """Each node once, and the most free GPUs first. One with no free core can start nothing."""
    ways: dict[Node, list[tuple[Offer, Offer]]] = {}
    for offer in bench.open_offers:
        for end in offer.destinations or [offer]:
            if end.accounts and all(own.partition.accepts_jobs and own.partition.starts_jobs for own in (offer, end)):
                for node in end.capacity.nodes:
                    ways.setdefault(node, []).append((offer, end))
    found = [Opening(node, own, bench) for node, own in ways.items() if node.free_cpus]
    found.sort(
        key=lambda opening: (-opening.node.count_gpus(None, free=True), -opening.node.free_cpus, opening.node.name)
    )
    return Capacity([opening.node for opening in found]), found


def _is_allowed(size: Size, end: Offer) -> bool:
    amounts = {"gpus": size.gpus, "cpus": size.cpus, "memory_mib": size.memory_mib}
    limits = [*end.for_one_job.items(), *end.for_one_user.items(), *end.for_all.items()]
    return all(amounts.get(name, 0) <= most for name, most in limits)
