from django import template
from django.urls import reverse
from django.utils.translation import gettext as _

from clusters.models import Cluster, QueueEntry
from core.widgets import CodeEditor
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


@register.simple_tag
def editor_media() -> str:
    return CodeEditor().media.render()


@register.simple_tag
def script_editor(text: str, cluster: Cluster) -> str:
    widget = CodeEditor(advice=reverse("compose-advice", args=[cluster.slug]))
    return widget.render("script", text, {"id": "script", "aria-label": _("Script")})
