"""Where a job ends up when its partition only passes jobs on, as a PBS routing queue does."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from clusters.models import Cluster, Partition
from clusters.schedulers.values import Scope
from clusters.snapshot.cache import once

Amounts = Mapping[str, int]
"""What a job asks for in all, by the names that limits have. What it leaves open is absent."""


class QueueRouting:
    def __init__(self, partitions: Iterable[Partition]) -> None:
        self.partitions = {partition.name: partition for partition in partitions}

    @classmethod
    def of(cls, cluster: Cluster) -> "QueueRouting":
        return once(cluster, "routes", lambda: cls(cluster.partitions.all()))

    def ends(self, name: str, takes: Callable[[Partition], bool] = lambda partition: True) -> list[Partition]:
        """The partitions that can run what is sent to `name`, in the order that they are tried."""
        seen = set()

        def follow(name: str) -> Iterator[Partition]:
            if name not in seen and (partition := self.partitions.get(name)) and takes(partition):
                seen.add(name)
                yield from (end for onward in partition.destinations for end in follow(onward))
                if not partition.destinations:
                    yield partition

        return list(follow(name))

    def leaves_the_server(self, name: str) -> bool:
        """One of its destinations is elsewhere, and may take what no other does."""
        return any(onward not in self.partitions for onward in self.partitions[name].destinations)


def is_within(partition: Partition, amounts: Amounts) -> bool:
    """Only these limits choose among destinations. Those on running jobs are not consulted until later."""
    least, most = partition.bounds(Scope.LEAST), partition.bounds(Scope.JOB)
    return all(least.get(name, value) <= value <= most.get(name, value) for name, value in amounts.items())
