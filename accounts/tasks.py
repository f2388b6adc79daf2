from celery import shared_task

from accounts import admission, ends, inbox, outbox, rate_limits
from accounts.models import Restore


@shared_task
def send_mail() -> None:
    outbox.send_due_mail()


@shared_task
def tidy() -> None:
    if not Restore.waiting():
        admission.forget_unconfirmed()
    rate_limits.forget_old_attempts()


@shared_task
def keep_dates() -> None:
    if Restore.waiting():
        return
    ends.expire()
    ends.warn()
    inbox.chase()
    inbox.send_digests()
