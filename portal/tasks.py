from celery import shared_task
from django.utils import timezone

from accounts.models import Restore
from portal.models import Pulse
from portal.ops import checkups, retention, workers


@shared_task
def pulse(sender: str = Pulse.BEAT) -> None:
    Pulse.objects.update_or_create(sender=sender, defaults={"at": timezone.now()})


@shared_task
def run_checkup() -> None:
    checkups.run_if_due()


@shared_task
def forget_old_rows() -> None:
    workers.forget_gone()
    # A restored portal may not have its settings yet, which say how long things are kept.
    if not Restore.waiting():
        retention.forget_old_rows()
