"""What the portal would send or do. It may have been done already, or called off, since the backup."""

from collections.abc import Iterator
from functools import partial

from django.db.models import Model
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.approvals import inbox, lifecycle, memberships
from accounts.models import Mail, Membership, Restore, User
from clusters.models import Closure, Cluster, Intervention
from clusters.schedulers.values import FINAL_STATES, JobState
from jobs.models import HAS_PENDING_ACTION, UNSENT_STATES, ChatMessage, Job, Submission
from portal.review.items import Choice, Item, Kind, end_of_grace, named

JOB = Kind(
    "job",
    gettext_lazy("Jobs that were waiting to be sent"),
    gettext_lazy("The scheduler does not show them. Their owners may have cancelled them since the backup."),
    gettext_lazy("Submit them"),
    gettext_lazy("Cancel them"),
    Choice.REFUSE,
)
ACTION = Kind(
    "action",
    gettext_lazy("Pending actions on jobs, nodes and accounts"),
    gettext_lazy("They were asked for before the backup, and may have been carried out or reversed since."),
    gettext_lazy("Carry them out"),
    gettext_lazy("Drop them"),
    Choice.REFUSE,
)
MAIL = Kind(
    "mail",
    gettext_lazy("E-mail and chat messages that were waiting to be sent"),
    gettext_lazy("They have probably been sent since the backup, and may no longer be true."),
    gettext_lazy("Send them"),
    gettext_lazy("Drop them"),
    Choice.REFUSE,
)
EXPIRY = Kind(
    "expiry",
    gettext_lazy("Expiry dates that have passed"),
    gettext_lazy("Make an exception of anyone who has been renewed since the backup."),
    gettext_lazy("Let them expire"),
    gettext_lazy("Give them 30 more days"),
    Choice.ACCEPT,
)
REMINDER = Kind(
    "reminder",
    gettext_lazy("Reminders and notifications that are due"),
    gettext_lazy("Some may have been sent since the backup, and would come twice."),
    gettext_lazy("Send them"),
    gettext_lazy("Skip those that are due now"),
    Choice.ACCEPT,
)
KINDS = (JOB, ACTION, MAIL, EXPIRY, REMINDER)


def of_portal(restore: Restore) -> Iterator[Item]:
    for mail in Mail.objects.filter(created_at__lt=restore.restored_at).exclude(due_at=None).defer("body"):
        yield Item(MAIL, mail.pk, detail=f"{mail.recipient}: {mail.subject}", refuse=partial(_drop_mail, mail))
    for message in ChatMessage.objects.exclude(due_at=None).select_related("user"):
        yield Item(MAIL, f"chat-{message.pk}", message.user, _("A chat message"), refuse=partial(_delete, message))
    today = timezone.localdate()
    for person in User.objects.filter(is_active=True, ends_on__lt=today):
        words = _("The account, on %s") % person.ends_on
        yield Item(EXPIRY, person.username, person, words, refuse=partial(_extend_account, person))
    for row in Membership.objects.granted().filter(ends_on__lt=today).select_related("user", "project"):
        key, words = f"{row.user.username}/{row.project.slug}", f"{row.project}, {row.ends_on}"
        yield Item(EXPIRY, key, row.user, words, refuse=partial(_extend_membership, row))
    yield Item(REMINDER, "requests", detail=_("Of expiry dates and pending requests"), refuse=_skip_reminders)


def of_cluster(cluster: Cluster) -> Iterator[Item]:
    jobs = cluster.jobs.select_related("login__user")
    for job in jobs.filter(state__in=UNSENT_STATES, submission__due_at__isnull=False):
        yield Item(JOB, job.pk, job.login.user, f"{cluster}: {job.name}", refuse=partial(_withdraw, job))
    for job in jobs.queued().filter(HAS_PENDING_ACTION):
        words = f"{cluster}: {_action_on(job)} {job.scheduler_id}"
        yield Item(ACTION, f"job-{job.pk}", job.login.user, words, refuse=partial(_drop_action, job))
    yield from _asked_by_staff(cluster)
    words = _("Of jobs on %s that have started or ended") % cluster
    yield Item(REMINDER, f"jobs/{cluster.slug}", detail=words, refuse=partial(_skip_notices, cluster))


def _asked_by_staff(cluster: Cluster) -> Iterator[Item]:
    wanted = cluster.interventions.filter(state=Intervention.State.WANTED, created_at__lt=cluster.restored_at)
    for intervention in wanted:
        words = f"{cluster}: {intervention.get_action_display()} {intervention.target}"
        # Or it would be dropped as too old.
        renew = partial(_update, intervention, {"created_at": timezone.now()})
        drop = partial(
            _update, intervention, {"state": Intervention.State.FAILED, "error": _("Dropped after a restore.")}
        )
        yield Item(ACTION, f"staff-{intervention.pk}", None, words, renew, drop)
    closing = Closure.objects.filter(login__cluster=cluster, cancel_jobs=True, changed_at__lt=cluster.restored_at)
    for closure in closing.select_related("login__user"):
        words = _("%s: Cancel all their jobs") % cluster
        drop = partial(_update, closure, {"cancel_jobs": False})
        yield Item(ACTION, f"cancel-all-{closure.pk}", closure.login.user, words, refuse=drop)
    for row in cluster.drift.exclude(fix_asked_by=None):
        words = _("%(cluster)s: Remove %(name)s from %(place)s") % {
            "cluster": cluster,
            "name": row.name,
            "place": row.place,
        }
        yield Item(ACTION, f"remove-{row.pk}", None, words, refuse=partial(_update, row, {"fix_asked_by": None}))


def _action_on(job: Job) -> str:
    if job.cancel_requested_at:
        return _("Cancel")
    if job.hold_requested is None:
        return _("Requeue")
    return _("Hold") if job.hold_requested else _("Release")


def _update(row: Model, values: dict[str, object], _actor: User | None) -> None:
    type(row)._default_manager.filter(pk=row.pk).update(**values)


def _delete(row: Model, _actor: User | None) -> None:
    type(row)._default_manager.filter(pk=row.pk).delete()


def _drop_mail(mail: Mail, actor: User | None) -> None:
    seen = {"sender_has_seen": True, "staff_have_seen": True}
    _update(mail, {"due_at": None, "body": "", "error": _("Dropped after a restore."), "cause": "", **seen}, actor)


def _withdraw(job: Job, _actor: User | None) -> None:
    """One whose reply was lost stays unconfirmed, so that the search for it goes on."""
    row = Job.objects.filter(pk=job.pk, state=JobState.SUBMITTING)
    is_withdrawn = row.update(state=JobState.CANCELLED, ended_at=timezone.now())
    problem = {"problem": Submission.Problem.RESTORED, "message": ""} if is_withdrawn else {}
    Submission.objects.filter(job=job).update(due_at=None, **problem)


def _drop_action(job: Job, actor: User | None) -> None:
    """A cancellation that the scheduler has accepted is kept, since it explains the job's end."""
    cancel = {} if job.cancel_accepted else {"cancel_requested_at": None}
    _update(job, {"hold_requested": None, "requeue_requested": False, **cancel}, actor)


def _extend_account(person: User, actor: User | None) -> None:
    lifecycle.move_end(person, named(actor), end_of_grace())


def _extend_membership(membership: Membership, actor: User | None) -> None:
    membership.refresh_from_db()
    if membership.is_granted:
        memberships.move_end(membership, named(actor), end_of_grace())


def _skip_reminders(_actor: User | None) -> None:
    """They are written, so that they count as given, and taken out of the outbox before anything is committed."""
    began = timezone.now()
    lifecycle.warn()
    inbox.send_reminders()
    inbox.send_digests()
    Mail.objects.filter(created_at__gte=began, attempts=0).delete()


def _skip_notices(cluster: Cluster, _actor: User | None) -> None:
    untold = cluster.jobs.filter(parent=None).exclude(noticed=Job.Noticed.END)
    untold.filter(state=JobState.RUNNING).update(noticed=Job.Noticed.START)
    untold.filter(state__in=FINAL_STATES).update(noticed=Job.Noticed.END)
