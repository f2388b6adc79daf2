"""Saving how a cluster is reached, and giving logins on it to those who were approved before it took any."""

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from accounts.audit.changes import difference, stored_values
from accounts.models import AuditEvent, User
from clusters.access.logins import change_identity, want_logins
from clusters.encryption import new_encrypted_key
from clusters.models import Cluster, Identity, Routine
from clusters.routines import request_run
from clusters.setup import diagnosis

ADDRESS = ("host", "port", "jump_host", "jump_port")


@transaction.atomic
def save_cluster(cluster: Cluster, actor: User | None) -> None:
    """`actor` is None for a site file, which records its own changes. Raises ValidationError."""
    if actor and not actor.is_staff:
        raise PermissionDenied
    before = Cluster.objects.filter(pk=cluster.pk).first()
    has_new_identity = before and before.identity != cluster.identity and cluster.logins.exists()
    # On a shared login nobody's name was ever checked against the cluster's own accounts.
    if before and has_new_identity and Identity.SHARED in (before.identity, cluster.identity):
        raise ValidationError({"identity": _("A cluster with logins cannot change to or from shared.")})
    if before and cluster.is_read_only and not before.is_read_only and cluster.logins.exists():
        raise ValidationError(_("A cluster with logins cannot go back to being only watched."))
    if before and actor:
        _refuse_moving(before, cluster)
        _unpin_other_hosts(before, cluster)
        if _lends_operator(cluster) and _lends_operator(cluster) != _lends_operator(before):
            # Whoever added the old key did not agree to that, so they are to add a new one.
            cluster.encrypted_operator_key, cluster.encrypted_next_operator_key = new_encrypted_key(), ""
    if before and (before.host_keys, before.jump_host_keys) != (cluster.host_keys, cluster.jump_host_keys):
        cluster.refused_host_key = ""
    values = stored_values(cluster)
    cluster.save()
    if has_new_identity:
        change_identity(cluster.logins.all())
    if actor and (changes := difference(values, stored_values(cluster))):
        AuditEvent.record(actor, AuditEvent.Action.CLUSTER_SAVED, cluster, changes=changes)
    for routine in (Routine.POLL, Routine.ACCESS, Routine.CATALOG, Routine.DRIFT):
        request_run(cluster, routine)


def _refuse_moving(before: Cluster, cluster: Cluster) -> None:
    """A host of an administrator's own would be sent people's scripts and files, and could vouch for any account."""
    if any(getattr(before, name) != getattr(cluster, name) for name in ADDRESS) and cluster.logins.exists():
        words = _("People have logins here, so only a site file can move the cluster to another host or port.")
        raise ValidationError(words)


def _unpin_other_hosts(before: Cluster, cluster: Cluster) -> None:
    if (before.host, before.port) != (cluster.host, cluster.port):
        cluster.host_keys = []
    if (before.jump_host, before.jump_port) != (cluster.jump_host, cluster.jump_port):
        cluster.jump_host_keys = []


def _lends_operator(cluster: Cluster) -> tuple[object, ...]:
    """The account in which everyone's jobs would run, if there is one."""
    if cluster.is_shared and not cluster.is_read_only:
        return cluster.operator, *(getattr(cluster, name) for name in ADDRESS)
    return ()


def check_now(cluster: Cluster, actor: User) -> list[diagnosis.Finding]:
    """Staff check after they have mended something, so the routines that failed also try again at once."""
    if not actor.is_staff:
        raise PermissionDenied
    findings = list(diagnosis.examine(cluster))
    cluster.routines.update(requested=True)
    return findings


def approved_without_login(cluster: Cluster) -> list[User]:
    """Those who were approved before the cluster took logins."""
    approved = User.objects.filter(is_active=True, account_request__login__gt="")
    return [] if cluster.is_read_only else list(approved.exclude(logins__cluster=cluster))


@transaction.atomic
def give_logins(cluster: Cluster, actor: User) -> None:
    if not actor.is_staff:
        raise PermissionDenied
    for user in approved_without_login(cluster):
        want_logins(user, only=cluster)
        AuditEvent.record(actor, AuditEvent.Action.LOGIN_ASSIGNED, user.logins.get(cluster=cluster))
