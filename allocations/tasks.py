from celery import shared_task

from accounts.models import Restore
from allocations.reports import monthly


@shared_task
def send_monthly_mail() -> None:
    if not Restore.waiting():
        monthly.send_due()
