"""Asking for a later last day. Whoever decided the account or the membership decides this too."""

from datetime import date, timedelta

from django.core import signing
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.approvals import inbox, lifecycle, memberships
from accounts.forms.fields import is_id
from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, Membership, Renewal, User
from accounts.models.renewal import renewal_signer
from core.errors import Conflict

LINK_WORKS_FOR = timedelta(days=90)

State = Renewal.State


def person_for_token(token: str) -> User | None:
    pk = token.partition(".")[0]
    person = User.objects.filter(pk=pk).first() if is_id(pk) else None
    if person is None:
        return None
    try:
        renewal_signer(person).unsign(token, LINK_WORKS_FOR)
    except signing.BadSignature:
        return None
    return person


@transaction.atomic
def request_renewal(actor: User, membership: Membership | None, ends_on: date, reason: str) -> Renewal:
    if membership:  # Under the lock, so that a revocation at this moment sees the renewal.
        membership.refresh_from_db(from_queryset=Membership.objects.select_for_update())
    if actor.is_suspended or (membership and (membership.user != actor or not membership.is_renewable)):
        raise PermissionDenied(_("This cannot be renewed. Write to the administrators."))
    try:
        renewal = Renewal.objects.create(user=actor, membership=membership, ends_on=ends_on, reason=reason)
    except IntegrityError:
        raise Conflict(_("You have already asked for this renewal.")) from None
    AuditEvent.record(actor, AuditEvent.Action.RENEWAL_REQUESTED, renewal, f"{ends_on}: {reason}")
    inbox.announce(renewal)
    return renewal


@transaction.atomic
def approve(renewal: Renewal, actor: User, reason: str = "", **terms: date | None) -> None:
    """`ends_on` replaces the last day that was asked for."""
    ends_on = terms.get("ends_on", renewal.ends_on)
    if ends_on and ends_on < timezone.localdate():
        raise Conflict(_("The requested expiry date has passed. Open the request, and choose another."))
    present = (renewal.membership or renewal.user).ends_on
    if ends_on and ends_on == renewal.ends_on and present and present > ends_on:
        ends_on = present  # It has been moved further meanwhile.
    _decide(renewal, actor, State.APPROVED, reason, ends_on)
    if renewal.membership:
        memberships.move_end(renewal.membership, actor, ends_on)
    else:
        lifecycle.move_end(renewal.user, actor, ends_on)


@transaction.atomic
def decline(renewal: Renewal, actor: User, reason: str) -> None:
    _decide(renewal, actor, State.DECLINED, reason, renewal.ends_on)


def _decide(renewal: Renewal, actor: User, state: State, reason: str, ends_on: date | None) -> None:
    row = Renewal.objects.decided_by(actor).filter(pk=renewal.pk)
    if not row.exists():
        raise PermissionDenied(_("Only its approver or an administrator may decide this, and never for themselves."))
    moved = (
        Renewal.objects.pending()
        .filter(pk=renewal.pk)
        .update(state=state, decider=actor, decided_at=timezone.now(), decision_reason=reason, ends_on=ends_on)
    )
    renewal.refresh_from_db()
    if renewal.state == State.WITHDRAWN:
        raise Conflict(_("This renewal no longer applies, because the membership was ended or replaced."))
    if not moved:
        raise Conflict(_("%(name)s has already decided this request.") % {"name": renewal.decider})
    AuditEvent.record(actor, AuditEvent.Action(f"renewal.{state}"), renewal, reason)
    queue_mail(renewal.user.email, "accounts/mail/renewal_decided.txt", renewal=renewal)
