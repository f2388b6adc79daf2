from typing import Any

from django.dispatch import receiver

from accounts import signals
from accounts.models import User
from clusters.models import Cluster, Login
from clusters.schedulers.values import JobState
from clusters.signals import brought_back, comparing, disowned, retired
from jobs.models import Job
from jobs.submission.services import cancel_job
from jobs.tracking import retirement
from jobs.tracking.tracker import search_unsent


@receiver(signals.closed)
def withdraw_jobs(user: User, cancel_jobs: bool, **kwargs: Any) -> None:
    """Queued jobs are cancelled by owner, except on a shared login, where only the portal knows whose each is."""
    for job in Job.objects.visible_to(user).unfinished().filter(parent=None).select_related("cluster"):
        if job.state == JobState.SUBMITTING or (cancel_jobs and job.cluster.is_shared):
            cancel_job(job, user)


@receiver(disowned)
def forget_jobs(login: Login, **kwargs: Any) -> None:
    """They are the jobs of someone else's account, which this person must not go on seeing."""
    Job.objects.filter(login=login).delete()


@receiver(comparing)
def find_jobs_sent_since(cluster: Cluster, **kwargs: Any) -> None:
    search_unsent(cluster)


@receiver(retired)
def stop_following(cluster: Cluster, **kwargs: Any) -> None:
    retirement.stop_following(cluster)


@receiver(brought_back)
def follow_again(cluster: Cluster, **kwargs: Any) -> None:
    retirement.follow_again(cluster)
