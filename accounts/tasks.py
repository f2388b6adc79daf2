from celery import shared_task

from accounts.approvals import admission, inbox, lifecycle
from accounts.auth import rate_limits
from accounts.mail import outbox, retrying
from accounts.models import Restore


@shared_task
def send_mail() -> None:
    outbox.send_due_mail()


@shared_task
def tidy() -> None:
    if not Restore.waiting():
        admission.forget_unconfirmed()
    rate_limits.forget_old_attempts()
    retrying.erase_failed()


@shared_task
def expire_and_remind() -> None:
    if Restore.waiting():
        return
    lifecycle.expire()
    lifecycle.warn()
    inbox.send_reminders()
    inbox.send_digests()
