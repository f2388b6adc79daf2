"""Asking to join a project, and what its coordinators do about it."""

from collections.abc import Collection
from datetime import date

from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.approvals import inbox
from accounts.audit.changes import audited, difference, stored_values
from accounts.mail.outbox import queue_mail, sent_by
from accounts.models import AuditEvent, Membership, Project, Renewal, User
from accounts.models.audit import id_of
from accounts.models.renewal import renewal_path
from accounts.signals import access_changed, membership_ended
from core.errors import Conflict

State = Membership.State
Action = AuditEvent.Action


@transaction.atomic
def request_access(project: Project, actor: User, reason: str) -> Membership:
    _require_active(project)
    try:
        membership = Membership.objects.create(project=project, user=actor, reason=reason)
    except IntegrityError:
        raise Conflict(_("You are already in this project, or have already asked to join it.")) from None
    AuditEvent.record(actor, Action.ACCESS_REQUESTED, membership, reason)
    _withdraw_renewals(membership, actor)
    inbox.announce(membership)
    return membership


@transaction.atomic
def approve(membership: Membership, actor: User, reason: str = "", *, ends_on: date | None = None) -> None:
    _require_decider(membership, actor)
    _move(membership, actor, [State.PENDING], State.APPROVED, reason, ends_on=ends_on)
    access_changed.send(User, user=membership.user)


@transaction.atomic
def add_member(project: Project, actor: User, user: User, ends_on: date | None = None, reason: str = "") -> Membership:
    """Without their asking, or in answer to it."""
    _require_active(project)
    User.objects.select_for_update().get(pk=user.pk)
    membership = project.memberships.open().filter(user=user).first() or project.memberships.create(user=user)
    _require_manager(membership, actor)
    approve(membership, actor, reason, ends_on=ends_on)
    return membership


def add_newcomer(project: Project, actor: User, user: User) -> None:
    """The caller has checked that the approval of their account counts for the project."""
    _require_active(project)
    _move(project.memberships.create(user=user), actor, [State.PENDING], State.APPROVED, "")


@transaction.atomic
def set_end(membership: Membership, actor: User, ends_on: date | None) -> None:
    _require_manager(membership, actor)
    earlier = Membership.objects.values_list("ends_on", flat=True).get(pk=membership.pk)
    move_end(membership, actor, ends_on)
    if ends_on != earlier:
        context = {"actor": actor, "membership": membership, "ends_on": ends_on, "earlier": earlier}
        queue_mail(membership.user.email, "accounts/mail/end_set.txt", caused_by=actor.email, **context)


def move_end(membership: Membership, actor: User, ends_on: date | None) -> None:
    """The caller has checked the actor. It brings back a membership that has expired."""
    membership.refresh_from_db(from_queryset=Membership.objects.select_for_update())
    if not membership.is_renewable:
        raise Conflict(_("This membership has been ended, so its expiry date cannot be changed."))
    with audited(actor, Action.END_SET, membership, ["ends_on"]):
        Membership.objects.filter(pk=membership.pk).exclude(ends_on=ends_on).update(ends_on=ends_on, warned_days=None)
    if membership.state == State.EXPIRED:
        _move(membership, actor, [State.EXPIRED], State.APPROVED, "")
        access_changed.send(User, user=membership.user)


@transaction.atomic
def expire(membership: Membership) -> None:
    overdue = Membership.objects.granted().filter(pk=membership.pk, ends_on__lt=timezone.localdate())
    if overdue.update(state=State.EXPIRED):
        membership.state = State.EXPIRED
        AuditEvent.record(None, Action.ACCESS_EXPIRED, membership, str(membership.ends_on))
        membership_ended.send(Membership, membership=membership)
        access_changed.send(User, user=membership.user)
        _tell_member(membership, path=renewal_path(membership.user))


@transaction.atomic
def decline(membership: Membership, actor: User, reason: str = "") -> None:
    _require_decider(membership, actor)
    _move(membership, actor, [State.PENDING], State.DECLINED, reason)
    access_changed.send(User, user=membership.user)  # A newcomer's login may be waiting for the answer.
    _tell_member(membership)


@transaction.atomic
def revoke(membership: Membership, actor: User, reason: str = "") -> None:
    _require_manager(membership, actor)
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


def end_all(project: Project, actor: User, reason: str) -> None:
    """The caller has checked the actor, has archived the project, and tells the people."""
    for membership in project.memberships.open():
        if membership.is_granted:
            _move(membership, actor, Membership.GRANTED, State.REVOKED, reason, ended_with_project=True)
        else:
            _move(membership, actor, [State.PENDING], State.WITHDRAWN, reason)
    for membership in project.memberships.filter(state=State.EXPIRED, renewals__state=Renewal.State.PENDING):
        _withdraw_renewals(membership, actor)


def end_all_of(person: User, actor: User, reason: str) -> None:
    """The caller has checked the actor, and has closed the person's account, of which they are told."""
    for membership in person.memberships.open():
        _move(membership, actor, Membership.OPEN, State.REVOKED if membership.is_granted else State.DECLINED, reason)
    access_changed.send(User, user=person)


def bring_back(project: Project, actor: User, returning: Collection[Membership]) -> None:
    """The caller has checked the actor, and has restored the project. The others stay revoked for good."""
    for membership in returning:
        _move(membership, actor, [State.REVOKED], State.APPROVED, "", ended_with_project=False)
    project.memberships.filter(ended_with_project=True).update(ended_with_project=False)


@transaction.atomic
def mark_active(membership: Membership) -> None:
    """The clusters have proven the access."""
    if Membership.objects.filter(pk=membership.pk, state=State.APPROVED).update(state=State.ACTIVE):
        membership.state = State.ACTIVE
        AuditEvent.record(None, Action.ACCESS_ACTIVE, membership)
        _tell_of_joining(membership)


def _tell_of_joining(membership: Membership) -> None:
    partitions, logins = membership.project.partitions.all(), membership.user.logins.values("cluster")
    usable, without_login = partitions.filter(cluster__in=logins), partitions.exclude(cluster__in=logins)
    accounts = membership.project.accounts.own().filter(cluster__in=logins)
    context = {"usable": usable, "without_login": without_login, "accounts": accounts}
    with sent_by(membership.decider):
        _tell_member(membership, is_back=_had_ended(membership), **context)


def _had_ended(membership: Membership) -> bool:
    """Version 0.1's events have no ids, and name the project by the short name that it had then."""
    named = (Q(subject_id="", subject__endswith=f" in {slug}") for slug in membership.project.slugs)
    return AuditEvent.objects.filter(
        Q(Q(subject_id=id_of(membership)), *named, _connector="OR"),
        people__person=membership.user,
        action__in=[Action.ACCESS_EXPIRED, Action.ACCESS_REVOKED],
        at__gte=membership.created_at,
    ).exists()


def may_decide(membership: Membership, actor: User) -> bool:
    """A delegate decides requests, and only a coordinator manages those who are in."""
    return (_is_decider if membership.state == State.PENDING else _is_manager)(membership, actor)


def _is_decider(membership: Membership, actor: User) -> bool:
    return Membership.objects.visible_to(actor).exclude(user=actor).filter(pk=membership.pk).exists()


def _is_manager(membership: Membership, actor: User) -> bool:
    return membership.user != actor and membership.project.is_managed_by(actor)


def _require_active(project: Project) -> None:
    """Under the project's lock, so that archiving sees every new membership."""
    project.lock()
    if project.is_archived:
        raise Conflict(_("%(project)s is archived, so nobody can join it.") % {"project": project})


def _require_decider(membership: Membership, actor: User) -> None:
    if not _is_decider(membership, actor):
        raise _not_theirs()


def _require_manager(membership: Membership, actor: User) -> None:
    if not _is_manager(membership, actor):
        raise _not_theirs()


def _not_theirs() -> PermissionDenied:
    return PermissionDenied(_("Only a coordinator or an administrator may decide this, and never for themselves."))


def _move(
    membership: Membership, actor: User, sources: Collection[State], target: State, reason: str, **fields: object
) -> None:
    before = stored_values(membership, ["state", *fields])
    moved = Membership.objects.filter(pk=membership.pk, state__in=sources).update(
        state=target, decider=actor, decided_at=timezone.now(), decision_reason=reason, **fields
    )
    membership.refresh_from_db()
    if not moved:
        raise Conflict(
            _("Nothing was changed, because this request is now: %(state)s.")
            % {"state": membership.get_state_display()}
        )
    changes = difference(before, stored_values(membership, before))
    AuditEvent.record(actor, Action(f"access.{target}"), membership, reason, changes=changes)
    if before["state"] in Membership.GRANTED and not membership.is_granted:
        membership_ended.send(Membership, membership=membership)
    _withdraw_renewals(membership, actor)


def _withdraw_renewals(membership: Membership, actor: User) -> None:
    """Those of a membership that has been ended, or replaced by a newer one, could never be approved."""
    theirs = Renewal.objects.pending().filter(user=membership.user, membership__project=membership.project)
    for renewal in theirs.select_related("membership"):
        if renewal.membership and not renewal.membership.is_renewable:
            values = {"state": Renewal.State.WITHDRAWN, "decider": actor, "decided_at": timezone.now()}
            if Renewal.objects.pending().filter(pk=renewal.pk).update(**values):
                AuditEvent.record(actor, Action.RENEWAL_WITHDRAWN, renewal)


def _tell_member(membership: Membership, **context: object) -> None:
    template, project = f"accounts/mail/access_{membership.state}.txt", f"project {membership.project_id}"
    queue_mail(membership.user.email, template, caused_by=project, membership=membership, **context)
