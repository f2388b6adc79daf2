"""The owner of an existing account proves it, by letting in a key that was made for that one claim."""

from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from django.core import signing
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.approvals import admission, login_names
from accounts.auth import rate_limits
from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, Membership, Site, User
from clusters.access import drift, joining, ownership
from clusters.models import Claim, Cluster, ImportedLogin, Login, Routine
from clusters.models.existing import CLAIM_SALT
from clusters.routines import request_run
from core.errors import Conflict, atomic_or_conflict

PROVE_WITHIN = timedelta(days=3)


@transaction.atomic
def start(cluster: Cluster, name: str, actor: User | None, full_name: str = "", email: str = "") -> Claim | None:
    """A newcomer gets the claim's link by mail alone, so that the page says nothing of who has an account."""
    Claim.objects.filter(created_at__lt=timezone.now() - PROVE_WITHIN).delete()
    if actor:
        _require_no_login(cluster, actor, unless_unproven=name)
        return Claim.objects.get_or_create(cluster=cluster, name=name, user=actor)[0]
    admission.require_sign_up_open()
    rate_limits.MAIL_BY_RECIPIENT.spend(email)
    imported_person = cluster.logins.vacant().filter(name=name).values("user")
    if user := User.objects.filter(email__iexact=email).exclude(pk__in=imported_person).first():
        queue_mail(user.email, "accounts/mail/already_registered.txt", user=user)
    else:
        claim = Claim.objects.create(cluster=cluster, name=name, full_name=full_name, email=email)
        queue_mail(email, "clusters/mail/claim.txt", claim=claim)
    return None


def claim_for_token(token: str) -> Claim | None:
    try:
        pk = UUID(signing.Signer(salt=CLAIM_SALT, sep=".").unsign(token))
    except signing.BadSignature:
        return None
    return Claim.objects.filter(pk=pk, created_at__gte=timezone.now() - PROVE_WITHIN).first()


def prove(claim: Claim, *, password: str | None = None) -> Login:
    """For a web request. Raises ValidationError. A newcomer gets `password`, for an account that staff imported."""
    rate_limits.CLAIM_CHECKS.spend(f"{claim.cluster_id} {claim.user_id or claim.email}")
    cluster, imported = claim.cluster, claim.cluster.imported.filter(name=claim.name).first()
    # One answer for a wrong key and a name that is not here, so that nobody learns which names are.
    unproven = ValidationError(
        _("The portal could not log in with this key, or the administrators have not imported this account.")
    )
    if not (claim.user or imported) or claim.name == cluster.operator:
        raise unproven
    uid = ownership.uid_opened_by(claim)
    if uid is None or (imported and imported.uid != uid):
        raise unproven
    return _link(claim, uid, imported, password)


@atomic_or_conflict()
def _link(claim: Claim, uid: int, imported: ImportedLogin | None, password: str | None = None) -> Login:
    cluster = claim.cluster
    Cluster.objects.select_for_update().get(pk=cluster.pk)
    recorded = cluster.logins.unproven().filter(name=claim.name, user=claim.user).first()
    vacant = joining.lock_vacant(cluster.logins.filter(name=claim.name, uid=uid))
    if vacant and joining.is_whole_person(vacant, claim.email):
        recorded = _join_imported(claim, vacant, password)
    if recorded and recorded.uid in (None, uid):
        ownership.accept_key(recorded, uid, claim.encrypted_key)
        claim.delete()
        return recorded
    if cluster.logins.filter(name=claim.name).exclude(state=Login.State.TAKEN).exists():
        raise Conflict(_("This account is linked to someone in the portal already. Tell the administrators."))
    user = claim.user or _admit(claim, password)
    _require_no_login(cluster, user)
    user.logins.filter(cluster=cluster).delete()
    login = cluster.logins.create(
        user=user,
        name=claim.name,
        uid=uid,
        origin=Login.Origin.LINKED,
        proof=Login.Proof.KEY,
        uses_key=True,
        encrypted_key=claim.encrypted_key,
        state=Login.State.EXISTS,
    )
    if not user.logins.filter(state=Login.State.TAKEN).exists():
        admission.stop_asking_for_login(user)
    AuditEvent.record(
        user, AuditEvent.Action.ACCOUNT_CLAIMED, login, f"imported by {imported.importer}" if imported else ""
    )
    if imported and imported.importer:
        _rejoin_projects(login, imported.importer)
    claim.delete()
    request_run(cluster, Routine.ACCESS)
    return login


def _join_imported(claim: Claim, login: Login, password: str | None) -> Login:
    """The claimant and the imported person become one."""
    if claim.user:
        _require_no_login(claim.cluster, claim.user)
        joining.merge_into(claim.user, login)
    else:
        _require_free(claim.email, but=login.user)
        joining.enter(login, claim.email, password=password, name=claim.full_name)
    AuditEvent.record(login.user, AuditEvent.Action.ACCOUNT_CLAIMED, login)
    return login


def _rejoin_projects(login: Login, importer: User) -> None:
    """Only what it has now, and had when staff looked. A decision about this person outranks the import."""
    ended = login.user.memberships.filter(
        state__in=[Membership.State.DECLINED, Membership.State.REVOKED, Membership.State.EXPIRED]
    )
    for row in login.cluster.drift.filter(name=login.name, is_unclaimed=True, fix_asked_by=None):
        if not ended.filter(project=drift.project_of(row)).exists():
            with suppress(PermissionDenied, Conflict):
                drift.adopt(row, importer)


def _require_free(address: str, but: User | None = None) -> None:
    if User.objects.filter(email__iexact=address).first() not in (None, but):
        raise Conflict(
            _("An account with this e-mail address has been created meanwhile. Sign in, and claim the login there.")
        )


def _admit(claim: Claim, password: str | None) -> User:
    _require_free(claim.email)
    username = login_names.free_username(claim.name)
    return User.objects.create_user(
        username, claim.email, password, name=claim.full_name, ends_on=Site.current().usual_end
    )


def _require_no_login(cluster: Cluster, user: User, unless_unproven: str = "") -> None:
    login = cluster.logins.filter(user=user).exclude(state=Login.State.TAKEN).first()
    if login and (login.is_proven or login.name != unless_unproven):
        raise Conflict(_("You already have a login on %(cluster)s.") % {"cluster": cluster})
