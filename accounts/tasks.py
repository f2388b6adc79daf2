from celery import shared_task

from accounts import admission, ends, inbox, outbox, rate_limits


@shared_task
def send_mail() -> None:
    outbox.send_due_mail()


@shared_task
def tidy() -> None:
    admission.forget_unconfirmed()
    rate_limits.forget_old_attempts()


@shared_task
def keep_dates() -> None:
    ends.expire()
    ends.warn()
    inbox.chase()
    inbox.send_digests()
