"""Asking to join a project, and what its coordinators do about it."""

from collections.abc import Collection

from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.errors import Conflict
from accounts.models import AuditEvent, Membership, Project, User
from accounts.outbox import queue_mail
from accounts.signals import access_changed

State = Membership.State
Action = AuditEvent.Action


@transaction.atomic
def request_access(project: Project, actor: User, reason: str) -> Membership:
    try:
        membership = Membership.objects.create(project=project, user=actor, reason=reason)
    except IntegrityError:
        raise Conflict(_("You are already in this project, or have already asked to join it.")) from None
    AuditEvent.record(actor, Action.ACCESS_REQUESTED, membership, reason)
    others = User.objects.filter(is_active=True).exclude(pk=actor.pk)
    for approver in others.filter(coordinated_projects=project) or others.filter(is_staff=True):
        queue_mail(approver.email, "accounts/mail/access_to_decide.txt", membership=membership)
    return membership


@transaction.atomic
def approve(membership: Membership, actor: User, reason: str = "") -> None:
    _require_decider(membership, actor)
    _move(membership, actor, [State.PENDING], State.APPROVED, reason)
    access_changed.send(User, user=membership.user)


@transaction.atomic
def decline(membership: Membership, actor: User, reason: str = "") -> None:
    _require_decider(membership, actor)
    _move(membership, actor, [State.PENDING], State.DECLINED, reason)
    _tell_member(membership)


@transaction.atomic
def revoke(membership: Membership, actor: User, reason: str = "") -> None:
    _require_decider(membership, actor)
    _move(membership, actor, Membership.GRANTED, State.REVOKED, reason)
    access_changed.send(User, user=membership.user)
    _tell_member(membership)


@transaction.atomic
def withdraw(membership: Membership, actor: User, reason: str = "") -> None:
    """Take back a request, or leave the project."""
    if membership.user != actor:
        raise PermissionDenied(_("Only the person who asked may withdraw a request."))
    _move(membership, actor, Membership.OPEN, State.WITHDRAWN, reason)
    access_changed.send(User, user=actor)


DECISIONS = {"approve": approve, "decline": decline, "revoke": revoke, "withdraw": withdraw}


@transaction.atomic
def mark_active(membership: Membership) -> None:
    """The clusters have proven the access."""
    if Membership.objects.filter(pk=membership.pk, state=State.APPROVED).update(state=State.ACTIVE):
        membership.state = State.ACTIVE
        AuditEvent.record(None, Action.ACCESS_ACTIVE, membership)
        _tell_member(membership)


def may_decide(membership: Membership, actor: User) -> bool:
    return membership.user != actor and membership.project.is_managed_by(actor)


def _require_decider(membership: Membership, actor: User) -> None:
    if not may_decide(membership, actor):
        raise PermissionDenied(_("Only a coordinator or an administrator may decide this, and never for themselves."))


def _move(membership: Membership, actor: User, sources: Collection[State], target: State, reason: str) -> None:
    moved = Membership.objects.filter(pk=membership.pk, state__in=sources).update(
        state=target, decider=actor, decided_at=timezone.now(), decision_reason=reason
    )
    membership.refresh_from_db()
    if not moved:
        raise Conflict(
            _("Nothing was changed, because this request is now: %(state)s.")
            % {"state": membership.get_state_display()}
        )
    AuditEvent.record(actor, Action(f"access.{target}"), membership, reason)


def _tell_member(membership: Membership) -> None:
    queue_mail(membership.user.email, f"accounts/mail/access_{membership.state}.txt", membership=membership)
