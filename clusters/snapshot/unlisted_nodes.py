"""Without PrivateData=cloud, Slurm 22.05 lists no cloud node that is off, even one that has just failed to boot.

It tells anyone of such a node by name, though only of one at a time. So each poll asks about a few, and keeps the rest
as they were last read.
"""

import random

from django.core.cache import cache

from clusters.models import Cluster
from clusters.schedulers.protocol import Scheduler
from clusters.schedulers.values import NodeReport, NodeState, PartitionReport

MOST_ASKED = 40
MOST_RECHECKED = 5
# A node that is only planned (FUTURE) is not told of even by name.
ABSENT_SECONDS = 24 * 3600


def read_unlisted(
    cluster: Cluster, scheduler: Scheduler, partitions: list[PartitionReport], listed: list[NodeReport]
) -> list[NodeReport]:
    node_lists = {partition.node_list for partition in partitions}
    names = {name for node_list in node_lists for name in cluster.dialect.nodes_in(node_list)}
    names -= {node.name for node in listed}
    if not names:
        return []
    rows = cluster.nodes.values(*NodeReport.__dataclass_fields__)
    known = {row["name"]: NodeReport(**row) for row in rows if row["name"] in names}
    key = f"absent-nodes-{cluster.pk}"
    absent: set[str] = cache.get(key, set())

    asked = _to_ask(known, unread=names - known.keys() - absent)
    answers = scheduler.named_nodes(asked) if asked else []
    if unanswered := set(asked) - {node.name for node in answers}:
        cache.set(key, absent | unanswered, ABSENT_SECONDS)
    return answers + [node for name, node in known.items() if name not in asked]


def _to_ask(known: dict[str, NodeReport], unread: set[str]) -> list[str]:
    """First those that have just left the list, which either were stopped or failed to boot."""
    off = [node for node in known.values() if "powered_down" in node.raw_state]
    just_gone = known.keys() - {node.name for node in off}
    faulty = [node.name for node in off if node.state != NodeState.POWERED_OFF]
    resting = [node.name for node in off if node.state == NodeState.POWERED_OFF]
    return [*sorted(just_gone), *_some(faulty), *sorted(unread), *_some(resting)][:MOST_ASKED]


def _some(names: list[str]) -> list[str]:
    return random.sample(names, min(len(names), MOST_RECHECKED))
