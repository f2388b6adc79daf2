"""Who supervises whom, and who decides in their absence."""

from datetime import date

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from accounts.approvals import inbox, login_names
from accounts.audit.changes import audited, difference, plain, stored_values
from accounts.mail.change_notices import tell_of_changes, tell_of_handover
from accounts.mail.outbox import queue_mail
from accounts.models import AccountRequest, AuditEvent, User
from core.errors import Conflict

Action = AuditEvent.Action


def require_manager(person: User, actor: User) -> None:
    if person == actor or not (actor.is_staff or (actor.is_supervisor and person.supervisor_id == actor.pk)):
        raise PermissionDenied(_("Only their supervisor or an administrator may do this, and never for themselves."))


@transaction.atomic
def list_professor(actor: User, name: str, email: str) -> User:
    """Staff's word that this address is a professor's. The requests that named it then go to them."""
    if not actor.is_staff:
        raise PermissionDenied
    if AccountRequest.objects.pending().filter(email__iexact=email).exists():
        raise Conflict(_("That professor has applied themselves. Decide their request first."))
    known = User.objects.filter(email__iexact=email).first()
    professor = known or User.objects.create_user(login_names.free_username(email), email, name=name)
    if not professor.is_active:
        raise Conflict(_("That professor's own account is closed. Choose another supervisor."))
    if not professor.is_supervisor:
        professor.is_supervisor = True
        professor.save(update_fields=["is_supervisor"])
        changes = {"is_supervisor": (False, True)}
        AuditEvent.record(actor, Action.PROFESSOR_LISTED, professor, email, changes=changes)
        if known and known.last_login:  # A newcomer hears of it with their approval, or their first request.
            tell_of_changes(professor, actor, changes)
    for request in AccountRequest.objects.pending().filter(supervisor=None, unlisted_email__iexact=email):
        assign_professor(request, actor, professor)
    return professor


@transaction.atomic
def assign_professor(request: AccountRequest, actor: User, professor: User) -> None:
    if not actor.is_staff:
        raise PermissionDenied
    if (
        AccountRequest.objects.pending()
        .filter(pk=request.pk, supervisor=None, is_professor=False)
        .update(supervisor=professor)
    ):
        request.refresh_from_db()
        AuditEvent.record(actor, Action.SUPERVISOR_CHANGED, request, professor.email, people=[professor])
        inbox.announce(request)


def settle_professor(request: AccountRequest, actor: User, supervisor: User | None) -> None:
    """For a request that names an unlisted professor. Without another `supervisor`, that one is listed."""
    if not actor.is_staff:
        raise PermissionDenied
    if supervisor:
        assign_professor(request, actor, supervisor)
    elif request.lacks_professor:
        list_professor(actor, request.unlisted_name, request.unlisted_email)


@transaction.atomic
def hand_over(person: User, actor: User, supervisor: User) -> None:
    require_manager(person, actor)
    check_supervisor(person, supervisor)
    if supervisor == person.supervisor:
        return
    if not User.objects.filter(pk=person.pk, supervisor=person.supervisor_id).update(supervisor=supervisor):
        raise Conflict(_("Someone else has just changed their supervisor."))
    changes = {"supervisor": (plain(person.supervisor), plain(supervisor))}
    AuditEvent.record(actor, Action.SUPERVISOR_CHANGED, person, changes=changes, people=[person.supervisor, supervisor])
    tell_of_handover(person, actor, person.supervisor, supervisor)
    person.supervisor = supervisor


def check_supervisor(person: User, supervisor: User) -> None:
    if supervisor == person or not (supervisor.is_supervisor and supervisor.is_active):
        raise ValidationError(_("Choose a listed professor, other than this person."))


@transaction.atomic
def set_preferences(actor: User, *, wants_digest: bool, delegate: User | None, delegate_until: date | None) -> None:
    """A delegate decides requests, and can neither manage people nor pass the task on."""
    if delegate == actor:
        raise ValidationError(_("Choose someone other than yourself."))
    before = stored_values(actor, ["delegate", "delegate_until"])
    earlier, was_standing_in = actor.delegate, actor.current_delegate
    actor.wants_digest, actor.delegate, actor.delegate_until = wants_digest, delegate, delegate_until
    with audited(actor, Action.PROFILE_CHANGED, actor, ["wants_digest"]):
        actor.save(update_fields=["wants_digest", "delegate", "delegate_until"])
    if changes := difference(before, stored_values(actor, before)):
        AuditEvent.record(actor, Action.DELEGATE_SET, actor, changes=changes, people=[earlier, delegate])
        if delegate:
            queue_mail(delegate.email, "accounts/mail/delegated.txt", actor=actor, until=delegate_until)
        if was_standing_in and was_standing_in != delegate:
            queue_mail(was_standing_in.email, "accounts/mail/delegation_ended.txt", actor=actor)
