from celery import shared_task

from accounts.models import Restore
from adoption.review import rounds


@shared_task
def start_and_chase_review() -> None:
    if not Restore.waiting():
        rounds.start_if_due()
        rounds.remind()
