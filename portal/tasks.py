from celery import shared_task
from django.utils import timezone

from portal import retention
from portal.models import Pulse


@shared_task
def pulse(sender: str = Pulse.BEAT) -> None:
    Pulse.objects.update_or_create(sender=sender, defaults={"at": timezone.now()})


@shared_task
def forget_old_rows() -> None:
    retention.forget_old_rows()
