"""Replaces a cluster's CA or operator key in two steps, between which the cluster trusts both."""

from copy import copy

from django.db import transaction

from accounts.models import AuditEvent
from clusters.connections import operator_shell, shell_of
from clusters.encryption import decrypt, new_encrypted_key
from clusters.models import Cluster, Identity, Login
from clusters.shell import Command
from clusters.ssh.keys import public_key_of


def begin(cluster: Cluster, kind: str) -> str:
    """Gives the next public key, which is the same however often it is asked for."""
    field = f"encrypted_next_{kind}_key"
    Cluster.objects.filter(pk=cluster.pk, **{field: ""}).update(**{field: new_encrypted_key()})
    cluster.refresh_from_db()
    return public_key_of(decrypt(getattr(cluster, field)))


def finish(cluster: Cluster, kind: str) -> str:
    """Only if the cluster lets the next key in; otherwise raises ClusterError. Gives the old public key."""
    field, next_field = f"encrypted_{kind}_key", f"encrypted_next_{kind}_key"
    trial = copy(cluster)
    setattr(trial, field, getattr(cluster, next_field))
    if kind == "operator":
        operator_shell(trial).run(Command(["true"], login_shell=False))
    elif cluster.identity == Identity.CERTIFICATE:
        for login in cluster.logins.filter(state=Login.State.READY, uses_key=False, user__is_active=True)[:1]:
            login.cluster = trial
            shell_of(login).run(Command(["true"], login_shell=False))
    with transaction.atomic():
        Cluster.objects.filter(pk=cluster.pk).update(**{field: getattr(trial, field), next_field: ""})
        AuditEvent.record(None, AuditEvent.Action.KEY_ROTATED, cluster, kind)
    return public_key_of(decrypt(getattr(cluster, field)))
