from typing import Any

from django.dispatch import receiver

from accounts import signals
from accounts.models import User
from clusters.schedulers.values import JobState
from jobs.models import Job
from jobs.submission import cancel_job


@receiver(signals.closed)
def withdraw_unsent_jobs(user: User, **kwargs: Any) -> None:
    for job in Job.objects.visible_to(user).filter(state=JobState.SUBMITTING):
        cancel_job(job, user)
