"""Tells people of their jobs' starts and ends, once for a whole array, and tells of nodes that do not come."""

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.template.loader import render_to_string

from accounts.locales import as_read_by
from accounts.mail.outbox import queue_mail
from accounts.models import User
from clusters.models import Cluster
from clusters.routines import request_run, routine
from clusters.schedulers.values import FINAL_STATES, JobState
from core.turns import first_in_turn
from jobs.detail.wait_reasons import stuck_jobs
from jobs.models import FAILED_STATES, Job, NoticeSettings
from jobs.notifications import webhooks

NOTICE = "notice"
PAUSE_SECONDS = 3
# Small, since whoever comes during a batch waits for its end. After a full one, the next begins at once.
BATCH = 20

Noticed = Job.Noticed


@routine(NOTICE)
def tell_of_events(cluster: Cluster) -> float:
    jobs = cluster.jobs.filter(~Q(noticed=Noticed.END), parent=None)
    started = jobs.filter(Q(is_session=False) | Q(session=Job.Session.READY), state=JobState.RUNNING)
    for event, due in [
        (Noticed.END, jobs.filter(state__in=FINAL_STATES)),
        (Noticed.START, started.exclude(noticed=Noticed.START)),
        (Noticed.STUCK, stuck_jobs(cluster).filter(noticed=Noticed.NOTHING)),
    ]:
        batch = list(first_in_turn(due.select_related("login__user"), BATCH, whose="login", since="created_at"))
        for job in batch:
            _tell(job, event)
        if len(batch) == BATCH:
            request_run(cluster, NOTICE)
    return PAUSE_SECONDS


@transaction.atomic
def _tell(job: Job, event: Job.Noticed) -> None:
    user = job.login.user
    if (
        not Job.objects.filter(pk=job.pk, noticed=job.noticed, state=job.state).update(noticed=event)
        or not user.is_active
    ):
        return
    chosen = NoticeSettings.of(user)
    # One quota stops every job of a partition, and is one piece of news for as long as it does.
    told = _told_as_stuck(job) if event == Noticed.STUCK else set()
    # Someone is waiting to hear that it is ready.
    never_ready = job.is_session and job.noticed != Noticed.START and job.state != JobState.CANCELLED
    is_wanted = {
        Noticed.STUCK: user.pk not in told,
        Noticed.START: chosen.on_start or job.is_session,
        Noticed.END: chosen.on_end or never_ready or (chosen.on_failure and job.state in FAILED_STATES),
    }
    if not is_wanted[event]:
        return
    template, context = f"jobs/mail/{event}.txt", {"job": job, "tally": job.tally(), "never_ready": never_ready}
    addresses = {user.email} if chosen.by_mail else set()
    if event == Noticed.STUCK and not told:
        addresses |= set(User.objects.staff().values_list("email", flat=True))
    for address in addresses:
        queue_mail(address, template, caused_by=user.email, is_owner=address == user.email, **context)
    if chosen.encrypted_webhook:
        with as_read_by(user.email):
            headline = " ".join(render_to_string(template, context | {"part": "mail/subject.txt"}).split())
        webhooks.queue_message(user, f"{headline}\n{settings.PORTAL_URL}{job.get_absolute_url()}")


def _told_as_stuck(job: Job) -> set[int]:
    """The users who have been told of another job that is still stuck in its partition."""
    others = stuck_jobs(job.cluster).filter(partition=job.partition, noticed=Noticed.STUCK).exclude(pk=job.pk)
    return set(others.filter(login__user__is_active=True).order_by().values_list("login__user", flat=True).distinct())
