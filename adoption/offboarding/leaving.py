"""Offboarding is a suspension that also takes away what a suspension keeps for the person's return."""

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from accounts.approvals import lifecycle, memberships, supervision
from accounts.audit.changes import audited
from accounts.auth import credentials
from accounts.models import AuditEvent, Project, User
from accounts.people import editing
from adoption.models import Offboarding
from adoption.offboarding import roles
from adoption.offboarding.preview import Preview
from clusters.access import closures, projects
from clusters.models import Closure
from core.errors import Conflict

Action = AuditEvent.Action


@transaction.atomic
def offboard(
    person: User,
    actor: User,
    reason: str,
    *,
    cancel_jobs: bool = False,
    supervisor: User | None = None,
    coordinator: User | None = None,
    version: str = "",
) -> Offboarding:
    """`supervisor` takes their students, and `coordinator` their projects. Raises ValidationError, by field.

    `version` is that of the preview which the actor has seen.
    """
    require_offboarder(person, actor)
    held = Preview(person := editing.locked(person.pk))
    if held.offboarding:
        raise Conflict(_("This person has been offboarded already."))
    if version not in ("", held.version):
        words = _("Their projects, roles or students changed meanwhile, so nothing was done. Check them, and confirm.")
        raise ValidationError(words)
    _check_successors(person, supervisor, coordinator)
    _close(person, actor, reason, cancel_jobs=cancel_jobs)
    ended = credentials.end(person, [credentials.Credential.KEYS])
    memberships.end_all_of(person, actor, reason)
    for project in held.coordinated:
        _replace_coordinator(project, actor, person, coordinator)
    for student in held.students if supervisor else []:
        editing.change_person(student, actor, supervisor=None if student == supervisor else supervisor)
    _end_roles(held, actor)
    roles.end(person)
    AuditEvent.record(actor, Action.ACCOUNT_OFFBOARDED, person, "; ".join([reason, *ended]))
    return Offboarding.objects.create(user=person, actor=actor, reason=reason)


def require_offboarder(person: User, actor: User) -> None:
    if person == actor or not actor.is_staff:
        raise PermissionDenied(_("Only an administrator may do this, and never for themselves."))


def _check_successors(person: User, supervisor: User | None, coordinator: User | None) -> None:
    if coordinator and (coordinator == person or not coordinator.is_active):
        raise ValidationError({"coordinator": _("Choose someone else, whose account is open.")})
    try:
        if supervisor:
            supervision.check_supervisor(person, supervisor)
    except ValidationError as error:
        raise ValidationError({"supervisor": error}) from None


def _close(person: User, actor: User, reason: str, *, cancel_jobs: bool) -> None:
    """An earlier suspension is read back again, and may now cancel the jobs."""
    if person.is_suspended:
        was_asked = Closure.objects.filter(login__user=person, cancel_jobs=True).exists()
        closures.begin(person, actor, cancel_jobs=cancel_jobs or was_asked)
    else:
        lifecycle.suspend(person, actor, reason, cancel_jobs=cancel_jobs)


def _replace_coordinator(project: Project, actor: User, leaver: User, successor: User | None) -> None:
    """With none left, its requests go to staff."""
    project.lock()
    before = projects.Makeup.of(project)
    project.coordinators.set(before.coordinators - {leaver} | set(filter(None, [successor])))
    after = projects.Makeup.of(project)
    people = before.coordinators ^ after.coordinators
    AuditEvent.record(actor, Action.PROJECT_SAVED, project, changes=after.changes_since(before), people=people)
    projects.tell_of_makeup(project, actor, before, after)


def _end_roles(held: Preview, actor: User) -> None:
    for approver in held.stands_in_for:
        with audited(actor, Action.DELEGATE_SET, approver, ["delegate", "delegate_until"]):
            User.objects.filter(pk=approver.pk).update(delegate=None, delegate_until=None)
    with audited(actor, Action.RECORD_EDITED, held.person, ["is_staff", "is_supervisor"]):
        User.objects.filter(pk=held.person.pk).update(is_staff=False, is_supervisor=False)
    held.person.coordinated_projects.clear()  # Those that are archived.
