"""Records a job that a person submits, or an action on one, for a worker to carry out."""

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import User
from clusters.models import Cluster, Login
from clusters.routines import request_run
from clusters.schedulers.scripts import Flavour
from clusters.schedulers.values import JobState
from core.background import enqueue_on_commit
from core.errors import Conflict, TooManyAttempts
from jobs import folders, sessions
from jobs.models import Job, Submission
from jobs.submission import script_text

FOLLOW = "follow"
MAX_UNSENT = 2000


def working_login(cluster: Cluster, actor: User) -> Login:
    if not cluster.is_connected:
        raise PermissionDenied(_("The portal is not connected to %(cluster)s.") % {"cluster": cluster})
    if not Cluster.objects.visible_to(actor).filter(pk=cluster.pk).exists():
        words = _("%(cluster)s has been retired.") if cluster.is_retired else _("%(cluster)s is not open yet.")
        raise PermissionDenied(words % {"cluster": cluster})
    if cluster.is_read_only:
        raise PermissionDenied(_("The portal only monitors %(cluster)s.") % {"cluster": cluster})
    if cluster.awaits_review:
        words = _("The portal was restored from a backup, and %(cluster)s waits for an administrator's review.")
        raise PermissionDenied(words % {"cluster": cluster})
    login = cluster.logins.filter(user=actor, state=Login.State.READY).first()
    if login is None:
        raise PermissionDenied(_("You have no working login on %(cluster)s.") % {"cluster": cluster})
    return login


@transaction.atomic
def submit_job(
    actor: User,
    cluster: Cluster,
    script: str,
    directory: str = "",
    *,
    script_name: str = "",
    make_directory: bool = False,
    key: str = "",
) -> Job:
    """Repeated with the same `key`, it gives the job that it gave the first time."""
    login = working_login(cluster, actor)
    unix_script, script_name = script_text.tidy(script), script_text.file_name(script_name)
    fields = {
        "script": unix_script,
        "script_name": script_name,
        "directory": folders.normalise(directory),
        "make_directory": make_directory,
    }
    if key:
        # The lock makes the second of two simultaneous requests wait, and then find the first's job.
        User.objects.select_for_update().values("pk").get(pk=actor.pk)
        # The exclusion is the index's condition, which SQLite does not infer.
        for earlier in Submission.objects.filter(user=actor, idempotency_key=key).exclude(idempotency_key=""):
            if earlier.job.cluster != cluster or any(getattr(earlier, name) != value for name, value in fields.items()):
                raise Conflict(_("This Idempotency-Key was already used for a different job."))
            return earlier.job
    if Submission.objects.filter(user=actor, due_at__isnull=False).count() >= MAX_UNSENT:
        raise TooManyAttempts(
            _("%d of your jobs are still being submitted. Submit more once they are in the queue.") % MAX_UNSENT
        )
    asked = cluster.dialect.read(unix_script, Flavour(cluster.version)).components[0]
    if is_session := sessions.is_session(unix_script):
        sessions.require_allowed(login, asked)
    title = asked.title or asked.name or script_name
    name = cluster.dialect.legal_name(title)
    # Until the scheduler reports on it, the job is shown as it was asked for.
    shown = {
        "name": name,
        "title": title if title != name else "",
        "partition": asked.partition or "",
        "directory": directory or "~",
    }
    job = Job.objects.create(
        cluster=cluster,
        login=login,
        owner=login.unix_name,
        is_followed=True,
        is_session=is_session,
        **{name: text[:1024] for name, text in shown.items()},
    )
    Submission.objects.create(job=job, user=actor, idempotency_key=key, converted=unix_script != script, **fields)
    enqueue_on_commit("jobs.tasks.send_jobs", cluster.pk)
    return job


@transaction.atomic
def cancel_job(job: Job, actor: User) -> None:
    """Cancelling a job that has ended changes nothing, and is no error."""
    if job.login.user != actor:
        raise PermissionDenied
    request_cancellation(job)


@transaction.atomic
def request_cancellation(job: Job) -> None:
    """For a caller that has checked the right to it."""
    row, now = Job.objects.filter(pk=job.pk), timezone.now()
    row.unfinished().filter(cancel_requested_at=None).update(cancel_requested_at=now, is_followed=True)
    # A sender sets maybe_sent only while due_at is set, so exactly one of us wins this row.
    if Submission.objects.filter(job=job, maybe_sent=False).exclude(due_at=None).update(due_at=None, problem=""):
        row.update(state=JobState.CANCELLED, ended_at=now)
    else:
        request_run(job.cluster, FOLLOW)
    job.refresh_from_db()


@transaction.atomic
def hold_job(job: Job, actor: User, *, held: bool) -> None:
    """Holds or releases it. Asking for what is so already changes nothing."""
    if job.login.user != actor:
        raise PermissionDenied
    if not (job.can_hold or job.can_release):
        raise Conflict(_("Only a pending job can be held or released."))
    Job.objects.filter(pk=job.pk).update(hold_requested=held, control_error="", is_followed=True)
    request_run(job.cluster, FOLLOW)
    job.refresh_from_db()


@transaction.atomic
def requeue_job(job: Job, actor: User) -> None:
    if job.login.user != actor:
        raise PermissionDenied
    if not job.can_requeue:
        raise Conflict(_("Only a running job can be requeued."))
    Job.objects.filter(pk=job.pk).update(requeue_requested=True, control_error="", is_followed=True)
    request_run(job.cluster, FOLLOW)
    job.refresh_from_db()
