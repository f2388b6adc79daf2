"""What becomes of unfinished jobs when their cluster is retired, and when it is brought back."""

from django.db.models import Q
from django.utils import timezone

from accounts.mail.outbox import queue_mail
from accounts.models import User
from clusters.models import Cluster
from clusters.schedulers.values import QUEUED_STATES, JobState
from clusters.words.job_states import NOT_FOLLOWED, NOT_SENT
from jobs.models import UNSENT_STATES, Job, Submission
from jobs.models.job import JobQuerySet


def never_sent(cluster: Cluster) -> JobQuerySet:
    return Job.objects.filter(cluster=cluster, state=JobState.SUBMITTING, submission__maybe_sent=False)


def stop_following(cluster: Cluster) -> None:
    """In the transaction that retires it. Nothing is cancelled on the cluster, so its jobs there run on."""
    now, unfinished = timezone.now(), cluster.jobs.filter(state__in=QUEUED_STATES + UNSENT_STATES)
    for owner in User.objects.filter(is_active=True, logins__in=unfinished.values("login")):
        queue_mail(owner.email, "jobs/mail/retired.txt", cluster=cluster)
    # Jobs are locked before their submissions, as by a sender. One that is at work then loses its lease.
    list(unfinished.select_for_update().values("pk"))
    Submission.objects.filter(job__cluster=cluster, due_at__isnull=False).update(due_at=None, problem="")
    never_sent(cluster).update(state=JobState.CANCELLED, reason=NOT_SENT, ended_at=now, noticed=Job.Noticed.END)
    unfinished.update(state=JobState.UNKNOWN, reason=NOT_FOLLOWED, ended_at=now, known_at=now, digest=0)


def follow_again(cluster: Cluster) -> None:
    """The next poll finds each in the queue or in the history. None is sent again."""
    lost = cluster.jobs.filter(state=JobState.UNKNOWN, reason=NOT_FOLLOWED)
    for state, condition in (
        (JobState.UNCONFIRMED, Q(scheduler_id="", parent=None)),
        (JobState.PENDING, Q(started_at=None)),
        (JobState.RUNNING, Q()),
    ):
        lost.filter(condition).update(state=state, reason="", ended_at=None)
