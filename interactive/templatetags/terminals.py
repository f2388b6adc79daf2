import uuid

from django import template

from clusters.models import Cluster
from interactive import terminals
from jobs.models import Job, JobSettings

register = template.Library()


@register.inclusion_tag("interactive/_terminal_button.html")
def terminal_button(cluster: Cluster, label: str, folder: object = "", job: Job | None = None) -> dict[str, object]:
    """Opens a new one in that folder or job, where that can be done."""
    is_offered = (job is None or terminals.can_enter(job)) and JobSettings.of(cluster).terminals_per_person
    facts = {"cluster": cluster, "label": label, "folder": folder, "job": job}
    return facts | {"is_offered": is_offered, "key": uuid.uuid4()}
