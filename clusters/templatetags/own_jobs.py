from django import template
from django.urls import reverse

from clusters.models import QueueEntry

register = template.Library()


@register.simple_tag(takes_context=True)
def own_job_url(context: template.Context, entry: QueueEntry) -> str:
    """For an entry that `is_own`. A row that stands for a single task opens on that task."""
    is_whole = entry.scheduler_id == entry.job_id or (entry.members and context.get("is_grouped"))
    query = None if is_whole else {"part": entry.scheduler_id}
    return reverse("job-by-id", args=[context["cluster"].slug, entry.job_id], query=query)
