from celery import shared_task

from clusters import routines


@shared_task
def start_due_routines() -> None:
    routines.start_due()


@shared_task
def run_routine(cluster_id: int, name: str) -> None:
    routines.run_if_due(cluster_id, name)
