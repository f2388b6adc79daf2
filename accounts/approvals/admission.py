"""From the public form to a User: apply, confirm, decide, set a password."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.core import signing
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.approvals import first_project, inbox, login_names, supervision
from accounts.auth import rate_limits
from accounts.mail.outbox import queue_mail
from accounts.models import AccountRequest, AuditedPerson, AuditEvent, Site, User
from accounts.models.audit import id_of
from accounts.signals import admitted, vet_sign_up
from core.errors import Conflict, atomic_or_conflict

State = AccountRequest.State
Action = AuditEvent.Action

CONFIRM_WITHIN = timedelta(days=3)
SET_PASSWORD_WITHIN = timedelta(days=14)
ACCEPT_WITHIN = timedelta(days=30)


def request_for_token(token: str) -> AccountRequest | None:
    try:
        pk = UUID(token.partition(".")[0])
        request = AccountRequest.objects.exclude(_lapsed()).select_related("supervisor", "user").get(pk=pk)
        request.signer.unsign(token)
    except (ValueError, AccountRequest.DoesNotExist, signing.BadSignature):
        return None
    return request


def require_sign_up_open() -> None:
    vet_sign_up.send(AccountRequest)


@transaction.atomic
def apply(request: AccountRequest) -> None:
    """Take a validated, unsaved request. Whether its address is known here is told only to that address."""
    require_sign_up_open()
    rate_limits.MAIL_BY_RECIPIENT.spend(request.email)
    if user := User.objects.filter(email__iexact=request.email).first():
        queue_mail(user.email, "accounts/mail/already_registered.txt", user=user)
    elif earlier := AccountRequest.objects.pending().filter(email__iexact=request.email).first():
        _tell_applicant(earlier, "already_pending")
    else:
        request.accepted_policy = Site.current().usage_policy
        request.save()
        _tell_applicant(request, "confirm_address")


@atomic_or_conflict()
def confirm(request: AccountRequest) -> None:
    request = _locked(request)
    if request.state != State.UNCONFIRMED:
        return
    if _address_in_use(request):
        raise Conflict(_("This e-mail address already has an account or a pending request."))
    if request.login and login_names.is_taken_here(request.login):
        raise Conflict(_("Someone else has taken this login meanwhile. Choose another, then confirm."))
    if request.lacks_professor and request.unlisted_email:
        request.supervisor = User.objects.supervisors().filter(email__iexact=request.unlisted_email).first()
    request.state, request.confirmed_at = State.PENDING, timezone.now()
    request.ends_on = None if request.is_professor else Site.current().usual_end
    request.save()
    AuditEvent.record(None, Action.ACCOUNT_REQUESTED, request, request.email)
    inbox.announce(request)


@atomic_or_conflict()
def accept_invitation(request: AccountRequest, *, name: str, login: str, ssh_key: str = "") -> None:
    """The invitation was the professor's approval, and following its link confirms the address."""
    request = _locked(request)
    if request.state != State.INVITED:
        return
    if _address_in_use(request):
        raise Conflict(_("This e-mail address already has an account or a pending request."))
    if login_names.is_taken_here(login):
        raise Conflict(_("Someone else has taken this login meanwhile. Choose another, then confirm."))
    request.name, request.login, request.ssh_key = name, login, ssh_key
    request.state, request.confirmed_at = State.PENDING, timezone.now()
    request.accepted_policy = Site.current().usage_policy
    request.project = first_project.proposed(request)
    if not _invitation_stands(request):
        request.endorser = request.verifier = None
    request.save()
    if request.needs_staff or not request.endorser:
        inbox.announce(request)
    else:
        _admit(request, request.endorser, str(request.enrolment), _approvers(request))


def _invitation_stands(request: AccountRequest) -> bool:
    author = request.endorser
    may_invite = (
        author and author.is_active and (author.is_staff or (author.is_supervisor and author == request.supervisor))
    )
    return bool(may_invite) and not _is_past_its_end(request)


def _is_past_its_end(request: AccountRequest) -> bool:
    return bool(request.ends_on and request.ends_on < timezone.localdate())


@atomic_or_conflict()
def approve(request: AccountRequest, actor: User, reason: str = "", **terms: Any) -> User | None:
    """Gives None while the other of two approvers has yet to decide. `ends_on` and `project` replace those proposed."""
    request = _undecided(request, actor)
    if request.lacks_professor:
        raise Conflict(_("%(name)s names a professor who is not listed. Verify them first.") % {"name": request.name})
    request.ends_on = terms.get("ends_on", request.ends_on)
    earlier_choice = request.project
    request.project = terms["project"] if "project" in terms else first_project.proposed(request)
    first_project.require_choice(request.project, request.supervisor)
    if _is_past_its_end(request):
        raise Conflict(_("The proposed expiry date has passed. Open the request, and choose another."))
    agreeing = _approvers(request) if request.project == earlier_choice else []
    if request.is_professor or not Site.current().staff_decide_too:
        return _admit(request, actor, reason, agreeing)
    if not AccountRequest.objects.awaiting(actor).filter(pk=request.pk).exists():
        raise Conflict(
            _(
                "This request needs both a professor and an administrator. Your approval is recorded, and the other "
                "is pending."
            )
        )
    is_for_professor = User.objects.professors_represented_by(actor).filter(pk=request.supervisor_id or 0).exists()
    if is_for_professor or request.chased == AccountRequest.Chased.ESCALATED:
        request.endorser = request.endorser or actor
    if actor.is_staff:
        request.verifier = request.verifier or actor
    if request.endorser and request.verifier:
        return _admit(request, actor, reason, agreeing)
    request.save()
    AuditEvent.record(actor, Action.ACCOUNT_ENDORSED, request, reason)
    if request.endorser:
        inbox.announce(request)
    return None


def _approvers(request: AccountRequest) -> list[User]:
    return [person for person in (request.endorser, request.verifier) if person]


def _admit(request: AccountRequest, actor: User, reason: str, agreeing: list[User]) -> User:
    """`agreeing` approved it earlier, with the same project."""
    if User.objects.filter(email__iexact=request.email).exists():
        raise Conflict(_("An account with this e-mail address has been created meanwhile. Decline the request."))
    if User.objects.filter(username__iexact=request.login).exists():
        raise Conflict(_("This login has been given to someone else meanwhile. Decline, so that they can ask again."))
    user = request.user = User.objects.create_user(
        request.login or login_names.free_username(request.email),
        request.email,
        name=request.name,
        affiliation=request.affiliation,
        supervisor=request.supervisor,
        ends_on=request.ends_on,
    )
    if request.ssh_key:
        user.ssh_keys.create(key=request.ssh_key)
    _file_earlier_events(request, user)
    _decide(request, actor, State.APPROVED, Action.ACCOUNT_APPROVED, reason)
    if request.is_professor:
        user = supervision.list_professor(actor, user.name, user.email)
    first_project.join(request, user, actor, agreeing)
    if request.login:
        admitted.send(User, user=user)
    return user


def _file_earlier_events(request: AccountRequest, user: User) -> None:
    """They were recorded when there was no person to file them under. Version 0.1 recorded no ids."""
    by_name = Q(subject_id="", at__gte=request.created_at, subject__in=[str(request), request.email])
    events = AuditEvent.objects.filter(Q(subject_id=id_of(request)) | by_name)
    AuditedPerson.objects.bulk_create(AuditedPerson(event=event, person=user) for event in events)


@transaction.atomic
def decline(request: AccountRequest, actor: User, reason: str) -> None:
    request = _undecided(request, actor)
    if not reason.strip():
        raise ValidationError({"reason": _("Give a reason. The applicant will read it.")})
    _decide(request, actor, State.DECLINED, Action.ACCOUNT_DECLINED, reason)


@transaction.atomic
def return_login(user: User) -> None:
    """A cluster already has an account of this name: ask the applicant for another."""
    if AccountRequest.objects.filter(user=user, login_refused=False).exclude(login="").update(login_refused=True):
        _tell_applicant(AccountRequest.objects.get(user=user), "login_taken")


def stop_asking_for_login(user: User) -> None:
    AccountRequest.objects.filter(user=user).update(login_refused=False)


def needs_other_login(request: AccountRequest) -> bool:
    is_only_wanted = request.state == State.UNCONFIRMED and bool(request.login)
    return request.login_refused or (is_only_wanted and login_names.is_taken_here(request.login))


@atomic_or_conflict()
def change_login(request: AccountRequest, name: str) -> None:
    """`name` has passed `check_login_name`, which may use SSH and so cannot run in here."""
    request = _locked(request)
    if not needs_other_login(request) or login_names.is_taken_here(name):
        raise Conflict(
            _("The login could not be changed, because the state of the request has changed. Reload the page.")
        )
    changes = {"username": (request.login, name)}
    request.login, request.login_refused = name, False
    request.save()
    if user := request.user:
        user.username = name
        user.save(update_fields=["username"])
        AuditEvent.record(user, Action.LOGIN_CHANGED, request, changes=changes)
        admitted.send(User, user=user)


def may_set_password(request: AccountRequest) -> bool:
    """Once, and not long after approval: the status page's link never expires."""
    user = request.user
    if not (user and request.decided_at and user.is_active):
        return False
    is_new = not user.has_usable_password() and user.last_login is None
    return is_new and timezone.now() - request.decided_at < SET_PASSWORD_WITHIN


def forget_unconfirmed() -> None:
    AccountRequest.objects.filter(_lapsed(), state=State.UNCONFIRMED).delete()


def _lapsed() -> Q:
    now = timezone.now()
    return Q(state=State.UNCONFIRMED, created_at__lt=now - CONFIRM_WITHIN) | Q(
        state=State.INVITED, created_at__lt=now - ACCEPT_WITHIN
    )


def _locked(request: AccountRequest) -> AccountRequest:
    if locked := AccountRequest.objects.select_for_update().filter(pk=request.pk).first():
        return locked
    raise Conflict(_("This request has just been withdrawn, or has expired."))


def _address_in_use(request: AccountRequest) -> bool:
    same = {"email__iexact": request.email}
    return User.objects.filter(**same).exists() or AccountRequest.objects.pending().filter(**same).exists()


def _undecided(request: AccountRequest, actor: User) -> AccountRequest:
    if not AccountRequest.objects.decided_by(actor).filter(pk=request.pk).exists():
        raise PermissionDenied(_("Only the supervising professor or an administrator may decide this request."))
    request = _locked(request)
    if request.state == State.INVITED:
        raise Conflict(_("This invitation has not been accepted yet."))
    if request.state != State.PENDING:
        raise Conflict(_("%(name)s has already decided this request.") % {"name": request.decider})
    return request


def _decide(request: AccountRequest, actor: User, state: State, action: Action, reason: str) -> None:
    request.state, request.decider, request.decided_at, request.decision_reason = state, actor, timezone.now(), reason
    request.save()
    AuditEvent.record(actor, action, request, reason)
    _tell_applicant(request, f"account_{state}", caused_by=actor.email)


def _tell_applicant(request: AccountRequest, template: str, *, caused_by: str = "") -> None:
    context = {"account_request": request, "path": request.applicant_path}
    address = request.user.email if request.user else request.email  # It may have changed since they applied.
    queue_mail(address, f"accounts/mail/{template}.txt", caused_by=caused_by, **context)
