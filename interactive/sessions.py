"""Starts a session for its owner, and ends it."""

from contextlib import suppress

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, User
from clusters.models import Cluster, Login
from clusters.schedulers.scripts import Severity
from clusters.shell import ClusterError
from interactive import catalog, words
from interactive.launching import Launch, write_script
from interactive.models import Ending, Session, folder_of
from interactive.terminals import id_for
from jobs import folders
from jobs.composer.checks import script_checks
from jobs.composer.checks.messages import describe
from jobs.composer.composition import Composer
from jobs.composer.context import ComposerContext
from jobs.models import Job, JobSettings
from jobs.submission.services import request_cancellation, submit_job, working_login


def start_session(actor: User, cluster: Cluster, launch: Launch, *, key: str) -> Session:
    """Repeated with the same key and choices, it gives the same session. Raises ValidationError."""
    login, app = working_login(cluster, actor), launch.app
    pk = id_for(actor, key, login.pk, app.name, launch.choices)
    if earlier := Session.objects.filter(pk=pk).first():
        return earlier
    if app.name not in catalog.offered_apps(JobSettings.of(cluster)):
        raise PermissionDenied(_("This site does not offer %(app)s.") % {"app": app.title})
    if app.lacks_origin:
        raise ValidationError(words.NO_WILDCARD)
    composer = Composer(ComposerContext(login))
    script = write_script(composer, launch, pk)
    problems = script_checks.check(composer, script).problems
    if errors := [describe(problem)[0] for problem in problems if problem.severity is Severity.ERROR]:
        raise ValidationError(errors)
    _require_folder(login, launch.folder)
    with transaction.atomic():
        job = submit_job(actor, cluster, script, folder_of(pk), make_directory=True, key=f"session-{pk}")
        fields = {"job": job, "app": app.name, "kind": app.kind, "choices": launch.choices}
        session, is_new = Session.objects.get_or_create(pk=pk, defaults=fields)
        if is_new:
            AuditEvent.record(actor, AuditEvent.Action.SESSION_STARTED, session, people=[actor])
    return session


@transaction.atomic
def end_session(job: Job, actor: User, reason: str = "") -> None:
    """Of an app or a tunnel. Staff may end anyone's, and its owner is told why."""
    owner = job.login.user
    if actor != owner and not (actor.is_staff and job.is_session):
        raise PermissionDenied
    if end(job, Ending.OWNER if actor == owner else Ending.STAFF, actor, reason) and actor != owner:
        facts = {"cluster": job.cluster, "job": job, "actor": actor, "reason": reason}
        queue_mail(owner.email, "interactive/mail/ended_by_staff.txt", caused_by=actor.email, **facts)


@transaction.atomic
def end(job: Job, ending: Ending, actor: User | None = None, reason: str = "") -> bool:
    """Gives whether it was still going."""
    if not Job.objects.select_for_update().unfinished().filter(pk=job.pk, cancel_requested_at=None).exists():
        return False
    request_cancellation(job)
    Session.objects.filter(job=job).update(ending=ending)
    subject = Session.objects.filter(job=job).first() or job
    AuditEvent.record(
        actor, AuditEvent.Action.SESSION_ENDED, subject, f"{ending} {reason}".strip(), people=[job.login.user]
    )
    return True


def _require_folder(login: Login, folder: str) -> None:
    """While the cluster is away the job waits, as any other would, and its log says if the folder is missing."""
    with suppress(ClusterError):
        if folders.inspect_folders(login, [folders.normalise(folder)])[0] not in ("writable", "closed"):
            raise ValidationError({"folder": _("%(path)s is not a folder that you can enter.") % {"path": folder}})
