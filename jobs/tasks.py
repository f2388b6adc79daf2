from celery import shared_task

from clusters.models import Cluster
from jobs import chat, sending


@shared_task
def start_due_submissions() -> None:
    sending.start_due()


@shared_task
def send_jobs(cluster_id: int) -> None:
    sending.send_due(Cluster.objects.get(pk=cluster_id))


@shared_task
def send_chat() -> None:
    chat.send_due()
