"""What each preview's template needs, beyond the row. They are drawn by the templates that people's own pages use."""

from typing import Any

from django.conf import settings
from django.utils import timezone

from accounts.models import Site, User
from clusters.models import Announcement, Login
from jobs.composer.blocks.snippets import SiteSnippet
from jobs.composer.context import ComposerContext
from jobs.composer.sizes import Card, gpu_memory
from jobs.models import JobTemplate, Size, Snippet
from portal.branding.brand import Brand

Context = dict[str, Any]


def of_site(site: Site, reader: User) -> Context:
    """The whole page takes the new name, logo and colour."""
    return {"site": site, "brand": Brand.of(site), "policy_is_elsewhere": bool(settings.PORTAL_POLICY_URL)}


def of_announcement(announcement: Announcement, reader: User) -> Context:
    now = timezone.now()
    return {
        "previewed": [announcement],
        "is_over": announcement.ends_at and announcement.ends_at <= now,
        "is_to_come": announcement.starts_at > now and not announcement.is_maintenance,
    }


def of_size(size: Size, reader: User) -> Context:
    """A partition that only routes jobs has no nodes of its own, so nothing can be said of what fits."""
    context = ComposerContext(Login(cluster=size.cluster, user=reader))
    partitions = [partition.name for partition in size.cluster.partitions.all()]
    nodes = [node for node in size.cluster.nodes.all() if size.partition in node.partitions]
    fits = any(
        size.cpus <= node.cpus and size.memory_mib <= node.memory_mib and size.gpus <= node.count_gpus(size.gpu_type)
        for node in nodes
    )
    return {
        "card": Card(size, None, gpu_memory(size, context), is_allowed=True),
        "partitions": partitions if size.lacks_its_partition else [],
        "is_too_large": nodes and not fits,
    }


def of_snippet(snippet: Snippet, reader: User) -> Context:
    """Its lines are those for the values with which its fields open."""
    context = ComposerContext(Login(cluster=snippet.cluster, user=reader))
    part = SiteSnippet(context, None, snippet)
    part.cleaned_data = {parameter["name"]: _first_value(parameter) for parameter in snippet.parameters}
    return {"part": part, "lines": part.write(context.read(""))}


def _first_value(parameter: dict[str, Any]) -> Any:
    if "default" in parameter:
        return parameter["default"]
    if parameter["type"] == "choice":
        return parameter["choices"][0]
    return False if parameter["type"] == "boolean" else ""


def of_template(template: JobTemplate, reader: User) -> Context:
    return {"template": template}
