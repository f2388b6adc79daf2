from celery import shared_task

from clusters.models import Cluster
from jobs.notifications import webhooks
from jobs.submission import sender


@shared_task
def start_due_submissions() -> None:
    sender.start_due()


@shared_task
def send_jobs(cluster_id: int) -> None:
    sender.send_due(Cluster.objects.get(pk=cluster_id))


@shared_task
def send_chat() -> None:
    webhooks.send_due()
