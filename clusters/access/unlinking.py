"""Staff review the links that were made before proof was required, and undo those that have no proof."""

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, User
from clusters.access import key_files, name_service
from clusters.access.specs import IN_DOUBT
from clusters.connections import disconnect, doubted_shell, operator_shell
from clusters.encryption import new_encrypted_key
from clusters.models import Cluster, Login, Routine
from clusters.routines import request_run
from clusters.shell import ClusterError, CommandFailed
from clusters.signals import disowned, undoing
from clusters.ssh import LoginRefused
from core.errors import Conflict

Action, Proof = AuditEvent.Action, Login.Proof


@transaction.atomic
def keep(login: Login, actor: User) -> None:
    _review(login, actor, Proof.KEPT)
    if actor == login.user and User.objects.staff().exclude(pk=actor.pk).exists():
        raise Conflict(_("Another administrator must review your own link."))
    AuditEvent.record(actor, Action.LOGIN_KEPT, login)


@transaction.atomic
def doubt(login: Login, actor: User) -> None:
    """The portal stops opening the account. Its associations stay, since its owner may be using them."""
    _review(login, actor, Proof.DOUBTED)
    Login.objects.filter(pk=login.pk).update(changed_at=timezone.now())
    Login.objects.filter(pk=login.pk, state=Login.State.READY).update(state=Login.State.EXISTS)
    AuditEvent.record(actor, Action.LOGIN_DOUBTED, login)
    if login.user.is_active:
        queue_mail(login.user.email, "clusters/mail/prove_login.txt", login=login, actor=actor, was_working=True)
    request_run(login.cluster, Routine.ACCESS)


@transaction.atomic
def undo(login: Login, actor: User) -> None:
    """If the portal has locked or blocked the account, the row stays until that is reversed."""
    if not actor.is_staff:
        raise PermissionDenied
    login = Login.objects.select_for_update().get(pk=login.pk)
    if login.is_proven:
        raise Conflict(_("Its owner has verified this login, so it stays theirs."))
    Login.objects.filter(pk=login.pk).update(is_undone=True, changed_at=timezone.now())
    for grant in login.grants.all():
        if not grant.is_leaving:
            grant.delete()  # Its place on the cluster stays, and the comparison lists it if it is a project's.
    AuditEvent.record(actor, Action.LOGIN_UNDONE, login, f"was for {login.user.username}")
    if login.user.is_active:
        queue_mail(login.user.email, "clusters/mail/link_undone.txt", login=login, actor=actor)
    if login.user.is_active and not (_is_owed(login) or _is_changed(login)):
        _delete(login)
    request_run(login.cluster, Routine.ACCESS)


def take_keys_back(cluster: Cluster) -> None:
    """The last login to a doubted account, before it leaves the CA."""
    for login in cluster.logins.filter(proof=Proof.DOUBTED).select_related("user"):
        cause = None
        try:
            if login.written_keys:
                key_files.replace_keys(doubted_shell(login), [])
        except (LoginRefused, CommandFailed) as error:
            cause = error
        except ClusterError:
            continue
        disconnect(login)
        with transaction.atomic():
            # The old key may be in the account by the doubted person's own hand, so it must prove nothing.
            fresh = {"encrypted_key": new_encrypted_key(), "written_keys": [], "changed_at": timezone.now()}
            Login.objects.filter(pk=login.pk).update(proof=Proof.NONE, **fresh)
            for person in User.objects.staff() if cause else []:
                queue_mail(person.email, "clusters/mail/keys_left.txt", login=login, cause=cause)


def delete_undone(cluster: Cluster) -> None:
    undone = list(cluster.logins.filter(is_undone=True))
    present = name_service.users(operator_shell(cluster), [login.name for login in undone])
    for login in undone:
        if not (_is_owed(login) or (login.name in present and _is_changed(login))):
            _delete(login)


def _review(login: Login, actor: User, proof: Login.Proof) -> None:
    if not actor.is_staff:
        raise PermissionDenied
    if not Login.objects.filter(pk=login.pk, proof=Proof.OLD_LINK).update(proof=proof):
        raise Conflict(_("This link has been reviewed already."))


def _is_owed(login: Login) -> bool:
    """Whether the portal has yet to finish something in the scheduler, or in the account's keys."""
    is_blocked = login.saved_associations.filter(needs_grant=False).exists()
    is_owed_elsewhere = any(answer for _receiver, answer in undoing.send(Login, login=login))
    return is_blocked or is_owed_elsewhere or login.grants.exists() or login.proof == Proof.DOUBTED


def _is_changed(login: Login) -> bool:
    """Whether the Unix account may still be locked, or under the CA."""
    return any(login.applied.get(name) for name in ("locked", "join", IN_DOUBT)) or bool(login.for_staff)


@transaction.atomic
def _delete(login: Login) -> None:
    disowned.send(Login, login=login)
    login.delete()
