"""Saving how a cluster is reached, and giving logins on it to those who were approved before it took any."""

from datetime import datetime

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.audit.changes import difference, stored_values
from accounts.models import AuditEvent, LoginRequest, User
from accounts.models.audit import Changes
from clusters.access.logins import change_identity, want_logins
from clusters.encryption import new_encrypted_key
from clusters.models import Cluster, Identity, Routine
from clusters.routines import request_run
from clusters.setup import diagnosis
from clusters.signals import brought_back, retired
from core.errors import Conflict

ADDRESS = ("host", "port", "jump_host", "jump_port")
HOST_KEYS = ("host_keys", "jump_host_keys")
FIXED_BY_LOGINS = (*ADDRESS, *HOST_KEYS, "operator", "identity", "scheduler")


@transaction.atomic
def save_cluster(cluster: Cluster, actor: User | None) -> None:
    """`actor` is None for a site file, which records its own changes. Raises ValidationError."""
    if actor and not actor.is_staff:
        raise PermissionDenied
    before = Cluster.objects.filter(pk=cluster.pk).first()
    if before is None:
        if twin := Cluster.objects.filter(slug__iexact=cluster.slug).first():
            raise ValidationError({"slug": _("Another cluster has the short name %s.") % twin.slug})
        cluster.hidden_since = timezone.now()
    elif actor:
        _refuse_moving(before, cluster)
    has_new_identity = before and before.identity != cluster.identity and cluster.logins.exists()
    # On a shared login nobody's name was ever checked against the cluster's own accounts.
    if before and has_new_identity and Identity.SHARED in (before.identity, cluster.identity):
        raise ValidationError(
            {"identity": _("A cluster that has logins cannot be switched to or from one shared login.")}
        )
    if before and cluster.is_read_only and not before.is_read_only and cluster.logins.exists():
        raise ValidationError({"is_read_only": _("A cluster that has logins cannot go back to monitoring only.")})
    if before and actor:
        _unpin_other_hosts(before, cluster)
        if _lends_operator(cluster) and _lends_operator(cluster) != _lends_operator(before):
            # Whoever added the old key did not agree to that, so they are to add a new one.
            cluster.encrypted_operator_key, cluster.encrypted_next_operator_key = new_encrypted_key(), ""
        if _who_answers(cluster) != _who_answers(before):
            # Their word decides whose account a certificate opens, and root installed the CA for the earlier one.
            cluster.encrypted_ca_key, cluster.encrypted_next_ca_key = new_encrypted_key(), ""
    if before and (before.host_keys, before.jump_host_keys) != (cluster.host_keys, cluster.jump_host_keys):
        cluster.refused_host_key = ""
    values = stored_values(cluster)
    cluster.save()
    if has_new_identity:
        change_identity(cluster.logins.all())
    if actor and (changes := difference(values, stored_values(cluster))):
        AuditEvent.record(actor, _action(changes), cluster, changes=changes)
    if before and before.is_retired != cluster.is_retired:
        (retired if cluster.is_retired else brought_back).send(Cluster, cluster=cluster)
    for routine in (Routine.POLL, Routine.ACCESS, Routine.CATALOG, Routine.DRIFT, Routine.OPEN):
        request_run(cluster, routine)


def _action(changes: Changes) -> AuditEvent.Action:
    if "is_retired" not in changes:
        return AuditEvent.Action.CLUSTER_SAVED
    _old, is_retired = changes["is_retired"]
    return AuditEvent.Action.CLUSTER_RETIRED if is_retired else AuditEvent.Action.CLUSTER_BROUGHT_BACK


def _refuse_moving(before: Cluster, cluster: Cluster) -> None:
    """A host of an administrator's own would be sent people's scripts and files, and could vouch for any account.

    A key that was pinned ahead would let such a host in with no mail to the other administrators. Another identity mode
    opens accounts in a way that their owners did not agree to, and another scheduler would not block a closed one.
    An operator of their own would tell an import whatever they like, such as that any account has their address.
    """
    changed = [name for name in FIXED_BY_LOGINS if getattr(before, name) != getattr(cluster, name)]
    if cluster.detects_scheduler and not before.detects_scheduler:
        changed.append("scheduler")
    if changed and cluster.logins.exists():
        words = _("People have logins here, so only a site file can change this.")
        raise ValidationError(dict.fromkeys(changed, words))


def _unpin_other_hosts(before: Cluster, cluster: Cluster) -> None:
    """Keys that were given together with the new address stay."""
    if (before.host, before.port) != (cluster.host, cluster.port):
        cluster.host_keys = [key for key in cluster.host_keys if key not in before.host_keys]
    if (before.jump_host, before.jump_port) != (cluster.jump_host, cluster.jump_port):
        cluster.jump_host_keys = [key for key in cluster.jump_host_keys if key not in before.jump_host_keys]


def _lends_operator(cluster: Cluster) -> tuple[object, ...]:
    """The account in which everyone's jobs would run, if there is one."""
    return _who_answers(cluster) if cluster.is_shared and not cluster.is_read_only else ()


def _who_answers(cluster: Cluster) -> tuple[object, ...]:
    return cluster.operator, *(getattr(cluster, name) for name in ADDRESS)


def check_now(cluster: Cluster, actor: User) -> list[diagnosis.Finding]:
    """Staff check after they have mended something, so the routines that failed also try again at once."""
    if not actor.is_staff:
        raise PermissionDenied
    findings = list(diagnosis.examine(cluster))
    cluster.routines.update(requested=True)
    return findings


def approved_without_login(cluster: Cluster, since: datetime | None = None) -> dict[User, str]:
    """Those who were approved before the cluster took logins, each with the name that their login is to have."""
    if cluster.is_read_only:
        return {}
    without = User.objects.filter(is_active=True).exclude(logins__cluster=cluster)
    applicants = without.filter(account_request__login__gt="")
    requests = LoginRequest.objects.filter(state=LoginRequest.State.APPROVED, user__in=without)
    if since:
        applicants, requests = applicants.filter(date_joined__gte=since), requests.filter(decided_at__gte=since)
    names = {user: user.username for user in applicants}
    return names | {request.user: request.name for request in requests.select_related("user").order_by("created_at")}


@transaction.atomic
def give_logins(cluster: Cluster, actor: User) -> None:
    if not actor.is_staff:
        raise PermissionDenied
    if cluster.hidden_since or cluster.is_retired:
        raise Conflict(_("%s takes no new logins while it is hidden.") % cluster)
    for user, name in approved_without_login(cluster).items():
        want_logins(user, only=cluster, name=name)
        AuditEvent.record(actor, AuditEvent.Action.LOGIN_ASSIGNED, user.logins.get(cluster=cluster))
