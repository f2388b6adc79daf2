"""From the public form to a User: apply, confirm, decide, set a password."""

from datetime import timedelta
from uuid import UUID

from django.core import signing
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import login_names, rate_limits
from accounts.errors import Conflict
from accounts.models import AccountRequest, AuditEvent, Site, User
from accounts.outbox import queue_mail
from accounts.signals import admitted, vet_sign_up

State = AccountRequest.State
Action = AuditEvent.Action

CONFIRM_WITHIN = timedelta(days=3)
SET_PASSWORD_WITHIN = timedelta(days=14)
STATUS_SALT = "accounts.status-page"


def status_path(request: AccountRequest) -> str:
    """The applicant's own page. Its address is their only credential, and goes only to their mailbox."""
    return reverse("application", args=[signing.Signer(salt=STATUS_SALT, sep=".").sign(request.pk.hex)])


def request_for_token(token: str) -> AccountRequest | None:
    try:
        pk = UUID(signing.Signer(salt=STATUS_SALT, sep=".").unsign(token))
    except signing.BadSignature:
        return None
    stale = {"state": State.UNCONFIRMED, "created_at__lt": timezone.now() - CONFIRM_WITHIN}
    return AccountRequest.objects.exclude(**stale).select_related("supervisor", "user").filter(pk=pk).first()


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


@transaction.atomic
def confirm(request: AccountRequest) -> None:
    request = _locked(request)
    if request.state != State.UNCONFIRMED:
        return
    if _address_in_use(request):
        raise Conflict(_("This address already has an account, or another request that is waiting for a decision."))
    if login_names.is_taken_here(request.login):
        raise Conflict(_("Someone else has taken this login meanwhile. Choose another, then confirm."))
    request.state, request.confirmed_at = State.PENDING, timezone.now()
    request.save()
    AuditEvent.record(None, Action.ACCOUNT_REQUESTED, request, request.email)
    queue_mail(request.supervisor.email, "accounts/mail/account_to_decide.txt", account_request=request)


@transaction.atomic
def approve(request: AccountRequest, actor: User, reason: str = "") -> User:
    request = _undecided(request, actor)
    if User.objects.filter(email__iexact=request.email).exists():
        raise Conflict(_("This address has been given an account meanwhile. Decline the request."))
    if User.objects.filter(username__iexact=request.login).exists():
        raise Conflict(_("This login has been given to someone else meanwhile. Decline, so that they can ask again."))
    user = request.user = User.objects.create_user(
        request.login, request.email, name=request.name, affiliation=request.affiliation, supervisor=request.supervisor
    )
    if request.ssh_key:
        user.ssh_keys.create(key=request.ssh_key)
    _decide(request, actor, State.APPROVED, Action.ACCOUNT_APPROVED, reason)
    admitted.send(User, user=user)
    return user


@transaction.atomic
def decline(request: AccountRequest, actor: User, reason: str) -> None:
    request = _undecided(request, actor)
    if not reason.strip():
        raise ValidationError({"reason": _("Give a reason. The applicant will read it.")})
    _decide(request, actor, State.DECLINED, Action.ACCOUNT_DECLINED, reason)


@transaction.atomic
def return_login(user: User) -> None:
    """A cluster already has an account of this name: ask the applicant for another."""
    if AccountRequest.objects.filter(user=user, login_refused=False).update(login_refused=True):
        _tell_applicant(AccountRequest.objects.get(user=user), "login_taken")


def stop_asking_for_login(user: User) -> None:
    AccountRequest.objects.filter(user=user).update(login_refused=False)


def needs_other_login(request: AccountRequest) -> bool:
    return request.login_refused or (request.state == State.UNCONFIRMED and login_names.is_taken_here(request.login))


@transaction.atomic
def change_login(request: AccountRequest, name: str) -> None:
    """`name` has passed `check_login_name`, which may use SSH and so cannot run in here."""
    request = _locked(request)
    if not needs_other_login(request) or login_names.is_taken_here(name):
        raise Conflict(_("The login could not be changed, because the request has moved on."))
    earlier = request.login
    request.login, request.login_refused = name, False
    request.save()
    if user := request.user:
        user.username = name
        user.save(update_fields=["username"])
        AuditEvent.record(user, Action.LOGIN_CHANGED, request, earlier)
        admitted.send(User, user=user)


def may_set_password(request: AccountRequest) -> bool:
    """Once, and not long after approval: the status page's link never expires."""
    user = request.user
    if not (user and request.decided_at and user.is_active):
        return False
    is_new = not user.has_usable_password() and user.last_login is None
    return is_new and timezone.now() - request.decided_at < SET_PASSWORD_WITHIN


def forget_unconfirmed() -> None:
    AccountRequest.objects.filter(state=State.UNCONFIRMED, created_at__lt=timezone.now() - CONFIRM_WITHIN).delete()


def _locked(request: AccountRequest) -> AccountRequest:
    return AccountRequest.objects.select_for_update().get(pk=request.pk)


def _address_in_use(request: AccountRequest) -> bool:
    same = {"email__iexact": request.email}
    return User.objects.filter(**same).exists() or AccountRequest.objects.pending().filter(**same).exists()


def _undecided(request: AccountRequest, actor: User) -> AccountRequest:
    if not AccountRequest.objects.decided_by(actor).filter(pk=request.pk).exists():
        raise PermissionDenied(_("Only the supervising professor or an administrator may decide this request."))
    request = _locked(request)
    if request.state != State.PENDING:
        raise Conflict(_("%(name)s has already decided this request.") % {"name": request.decider})
    return request


def _decide(request: AccountRequest, actor: User, state: State, action: Action, reason: str) -> None:
    request.state, request.decider, request.decided_at, request.decision_reason = state, actor, timezone.now(), reason
    request.save()
    AuditEvent.record(actor, action, request, reason)
    _tell_applicant(request, f"account_{state}")


def _tell_applicant(request: AccountRequest, template: str) -> None:
    queue_mail(request.email, f"accounts/mail/{template}.txt", account_request=request, path=status_path(request))
