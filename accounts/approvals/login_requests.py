"""Someone who has an account here but no login asks for one, and staff decide."""

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.approvals import inbox, login_names
from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, LoginRequest, User
from accounts.signals import login_granted
from core.errors import Conflict

State = LoginRequest.State
Action = AuditEvent.Action


def has_login(person: User) -> bool:
    """A name that a cluster turned out to have already was only wanted."""
    return person.logins.exclude(state="taken").exists()


def request_login(actor: User, name: str, reason: str) -> LoginRequest:
    """Raises ValidationError. Checking the name may use SSH, so call it outside a transaction."""
    if has_login(actor):
        raise Conflict(_("You have a login already. For one on another cluster, write to the administrators."))
    try:
        login_names.check_login_name(name, owner=actor)
    except ValidationError as error:
        raise ValidationError({"name": error}) from None
    try:
        with transaction.atomic():
            request = LoginRequest.objects.create(user=actor, name=name, reason=reason)
            AuditEvent.record(actor, Action.LOGIN_REQUESTED, request, reason)
            inbox.announce(request)
    except IntegrityError:
        raise Conflict(_("You have already requested a login.")) from None
    return request


@transaction.atomic
def approve(request: LoginRequest, actor: User, reason: str = "", **terms: object) -> None:
    """A login lasts as long as its owner's account, so it has no `terms`."""
    _decide(request, actor, State.APPROVED, Action.LOGIN_APPROVED, reason)
    if not request.user.is_active:
        raise Conflict(_("Their account is closed. Reopen it first, or decline the request."))
    login_granted.send(LoginRequest, user=request.user, name=request.name)


@transaction.atomic
def decline(request: LoginRequest, actor: User, reason: str) -> None:
    _decide(request, actor, State.DECLINED, Action.LOGIN_DECLINED, reason)
    if not reason.strip():
        raise ValidationError({"reason": _("Give a reason. The applicant will read it.")})


def settle(person: User, actor: User | None, name: str) -> None:
    """They have got the login `name` in another way, so their request needs no decision."""
    decided = {"state": State.APPROVED, "decider": actor, "decided_at": timezone.now()}
    person.login_requests.pending().update(name=name, **decided)


def return_name(person: User, name: str) -> None:
    """A cluster already has an account of this name. They are told once."""
    if person.login_requests.filter(state=State.APPROVED, name=name).update(state=State.TAKEN):
        queue_mail(person.email, "accounts/mail/login_request_taken.txt", name=name)


def _decide(request: LoginRequest, actor: User, state: State, action: Action, reason: str) -> None:
    row = LoginRequest.objects.decided_by(actor).filter(pk=request.pk)
    if not row.exists():
        raise PermissionDenied(_("Only an administrator may do this, and never for themselves."))
    moved = row.pending().update(state=state, decider=actor, decided_at=timezone.now(), decision_reason=reason)
    request.refresh_from_db()
    if not moved:
        raise Conflict(_("This request has been decided already."))
    AuditEvent.record(actor, action, request, reason)
    queue_mail(request.user.email, "accounts/mail/login_request_decided.txt", request=request)
