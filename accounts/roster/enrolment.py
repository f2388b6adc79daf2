"""Inviting a class. An invitation is the professor's approval, given before the student asks."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models.functions import Lower
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals import first_project
from accounts.approvals.admission import ACCEPT_WITHIN, require_sign_up_open
from accounts.mail import unsent
from accounts.mail.outbox import queue_mail, sent_by
from accounts.models import AccountRequest, AuditEvent, Enrolment, Project, User
from accounts.roster.reading import Person
from core.errors import Conflict, atomic_or_conflict

State = AccountRequest.State

OUTCOMES = {
    "invite": _("Will be invited"),
    "has_account": _("Has an account already"),
    "invited": _("Invited already"),
    "asked": _("Has already requested an account"),
}


@dataclass(frozen=True)
class Step:
    person: Person
    outcome: str

    @property
    def words(self) -> str:
        return str(OUTCOMES[self.outcome])


def plan(people: Iterable[Person]) -> list[Step]:
    recent = AccountRequest.objects.filter(state=State.INVITED, created_at__gte=timezone.now() - ACCEPT_WITHIN)
    known = {
        address: outcome
        for outcome, rows in [
            ("invited", recent),
            ("asked", AccountRequest.objects.pending()),
            ("has_account", User.objects.all()),
        ]
        for address in rows.values_list(Lower("email"), flat=True)
    }
    return [Step(person, known.get(person.email, "invite")) for person in people]


@atomic_or_conflict()
def enrol(
    actor: User,
    supervisor: User,
    name: str,
    people: Iterable[Person],
    ends_on: date | None,
    project: Project | None = None,
) -> tuple[Enrolment, list[Step]]:
    """Safe to repeat: it writes only to those who have no account, request or invitation in force.

    A class joins a project only if one is named, since a supervisor's lab is seldom meant to pay for their course.
    """
    if not (supervisor.is_supervisor and supervisor.is_active and (actor == supervisor or actor.is_staff)):
        raise PermissionDenied(_("Only a listed professor, or an administrator on their behalf, may invite a class."))
    require_sign_up_open()
    first_project.require_choice(project, supervisor)
    User.objects.select_for_update().get(pk=supervisor.pk)
    enrolment, _is_new = Enrolment.objects.get_or_create(supervisor=supervisor, name=name)
    AccountRequest.objects.filter(state=State.INVITED, created_at__lt=timezone.now() - ACCEPT_WITHIN).delete()
    steps = plan(people)
    for person in (step.person for step in steps if step.outcome == "invite"):
        request = enrolment.requests.create(
            state=State.INVITED,
            name=person.name,
            email=person.email,
            affiliation=supervisor.affiliation,
            purpose=name,
            supervisor=supervisor,
            endorser=actor,
            verifier=actor if actor.is_staff else None,
            ends_on=ends_on,
            project=project,
        )
        AuditEvent.record(actor, AuditEvent.Action.ACCOUNT_INVITED, request, name)
        with sent_by(actor):
            queue_mail(person.email, "accounts/mail/invitation.txt", caused_by=actor.email, request=request)
    return enrolment, steps


@transaction.atomic
def withdraw_invitation(request: AccountRequest, actor: User) -> None:
    if not (actor.is_staff or actor == request.supervisor):
        raise PermissionDenied
    # Django deletes by id alone, so without the lock it would delete one that is being accepted.
    if not (
        invitation := AccountRequest.objects.select_for_update().filter(pk=request.pk, state=State.INVITED).first()
    ):
        raise Conflict(_("This invitation has been accepted or withdrawn."))
    AuditEvent.record(actor, AuditEvent.Action.ACCOUNT_DECLINED, invitation, f"{request.enrolment}: {request.email}")
    invitation.delete()
    if never_sent := unsent.invitations([request]).get(request.email):
        never_sent.delete()
    else:
        queue_mail(request.email, "accounts/mail/invitation_withdrawn.txt", caused_by=actor.email, actor=actor)
