"""Staff may say whose an existing account is. The portal opens it only after its owner's proof."""

from collections.abc import Collection

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.auth import rate_limits
from accounts.models import AuditEvent, User
from clusters.connections import claimant_shell, request_shell
from clusters.models import Claim, Login, Routine
from clusters.routines import request_run
from clusters.shell import ClusterError, Command
from clusters.ssh import LoginRefused
from core.errors import Conflict


def uid_opened_by(holder: Claim | Login) -> int | None:
    """For a web request. None if its key opens no account, or root's. Raises ValidationError."""
    try:
        with request_shell(holder.cluster, claimant_shell(holder)) as shell:
            uid = shell.run(Command(["id", "-u"], login_shell=False)).text.strip()
    except LoginRefused:
        return None
    except ClusterError:
        raise ValidationError(_("The cluster did not answer. Try again in a moment.")) from None
    return int(uid) if uid.isdecimal() and int(uid) else None


def prove_by_key(login: Login, actor: User) -> None:
    """For a web request. Raises ValidationError."""
    if actor != login.user:
        raise PermissionDenied
    rate_limits.CLAIM_CHECKS.spend(f"{login.cluster_id} {actor.pk}")
    uid = uid_opened_by(login)
    if uid is None or login.uid not in (None, uid):
        raise ValidationError(_("The portal could not log in as %(name)s with this key.") % {"name": login.name})
    accept_key(login, uid, login.encrypted_key)


def accept_key(login: Login, uid: int, encrypted_key: str) -> None:
    """The key stays the only way in, so every later login repeats the proof."""
    if not _accept(login, Login.Proof.KEY, uid=uid, uses_key=True, encrypted_key=encrypted_key):
        raise Conflict(_("This login has changed meanwhile. Look at your profile."))


def prove_by_directory(user: User, names: Collection[str], uid: int | None = None) -> None:
    """An imported account with another uid than the entry's may be a namesake's."""
    named = user.logins.unproven().filter(name__in=names, user__is_active=True)
    for login in named if uid is None else named.filter(Q(imported=None) | Q(uid=uid)):
        _accept(login, Login.Proof.DIRECTORY)


def prove_by_address(login: Login) -> bool:
    """The caller has seen a link that was mailed to the person's address. False if that is no proof."""
    return login.imported.is_invitation_proof and _accept(login, Login.Proof.ADDRESS)


@transaction.atomic
def _accept(login: Login, proof: Login.Proof, **fields: object) -> bool:
    waiting = Login.objects.filter(pk=login.pk, name=login.name, proof=Login.Proof.NONE, is_undone=False)
    if not waiting.update(proof=proof, problem="", changed_at=timezone.now(), **fields):
        return False
    login.refresh_from_db()
    AuditEvent.record(login.user, AuditEvent.Action.LOGIN_OWNED, login, proof)
    request_run(login.cluster, Routine.ACCESS)
    return True
