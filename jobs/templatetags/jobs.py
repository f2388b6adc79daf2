from django import template

from clusters.models import Cluster, QueueEntry
from jobs.composer import markers
from jobs.models import Size

register = template.Library()
register.filter("folded", markers.folded)


@register.simple_tag
def sizes_of(cluster: Cluster) -> list[Size]:
    return list(cluster.sizes.filter(is_offered=True))


@register.filter
def size_among(entry: QueueEntry, sizes: list[Size]) -> str:
    """The size with this job's GPUs and cores on each node. One in its partition comes before one on a route to it."""
    nodes = entry.nodes or 1
    alike = [
        size
        for size in sizes
        if (size.gpus * nodes, size.cpus * nodes) == (entry.gpus, entry.cpus) and entry.gpu_type in ("", size.gpu_type)
    ]
    fitting = [size for size in alike if size.partition == entry.partition] or (alike if entry.request else [])
    return fitting[0].name if fitting else ""
