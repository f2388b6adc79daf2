"""Pinning a host's key, and what happens when it changes."""

import re
from dataclasses import dataclass

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from accounts.audit.changes import difference, stored_values
from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, User
from clusters.models import Cluster
from clusters.ssh import HostKeyMismatch
from clusters.ssh.keys import fingerprint_of
from core.errors import Conflict

PINNED_KEY_IS_BACK = "back"


@dataclass(frozen=True)
class OfferedHostKey:
    host: str
    key: str
    is_jump: bool

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(self.key) if " " in self.key else self.key

    @property
    def file(self) -> str:
        if " " not in self.key:
            return "<(cat /etc/ssh/ssh_host_*_key.pub)"
        kind = next((name for name in ("ed25519", "ecdsa") if name in self.key.split()[0]), "rsa")
        return f"/etc/ssh/ssh_host_{kind}_key.pub"


def last_refused(cluster: Cluster) -> OfferedHostKey | None:
    """Behind a name that several login nodes share, the next connection may not reach the one that was refused."""
    refused = re.match(r"The host key of (\S+) is (SHA256:[\w+/]+),", cluster.refused_host_key)
    if not refused:
        return None
    return OfferedHostKey(refused[1], refused[2], is_jump=refused[1] != f"{cluster.host}:{cluster.port}")


@transaction.atomic
def stop_traffic(mismatch: HostKeyMismatch) -> None:
    """Someone may be posing as the cluster. Even if the old key comes back, staff must look first."""
    hop = mismatch.hop
    reached = Q(host=hop.host, port=hop.port, host_keys=list(hop.host_keys)) | Q(
        jump_host=hop.host, jump_port=hop.port, jump_host_keys=list(hop.host_keys)
    )
    for cluster in Cluster.objects.filter(reached):
        if Cluster.objects.filter(pk=cluster.pk, refused_host_key="").update(refused_host_key=str(mismatch)):
            AuditEvent.record(None, AuditEvent.Action.HOST_KEY_REFUSED, cluster, str(mismatch))
            for person in User.objects.staff():
                queue_mail(person.email, "clusters/mail/host_key.txt", cluster=cluster, cause=mismatch)


def confirm(cluster: Cluster, actor: User, offer: OfferedHostKey | None, compared: str) -> None:
    """`compared` is the fingerprint that staff saw. With no offer, the pinned keys are back, and traffic may go on."""
    if compared != (offer.fingerprint if offer else PINNED_KEY_IS_BACK):
        raise _changed_again()
    pin(cluster, actor, offer)


def add_login_node(cluster: Cluster, actor: User, offer: OfferedHostKey | None, compared: str) -> None:
    """Pins the key with that fingerprint beside the others."""
    matching = [each for each in (offer, last_refused(cluster)) if each and each.fingerprint == compared]
    if not matching:
        raise _changed_again()
    pin(cluster, actor, matching[0], keep_others=True)


def _changed_again() -> Conflict:
    return Conflict(_("The host's key has changed again. Compare it once more."))


@transaction.atomic
def pin(cluster: Cluster, actor: User, offer: OfferedHostKey | None, *, keep_others: bool = False) -> None:
    if not actor.is_staff:
        raise PermissionDenied
    pinned = {}
    if offer:
        field = "jump_host_keys" if offer.is_jump else "host_keys"
        pinned[field] = [*(getattr(cluster, field) if keep_others else []), offer.key]
    changes = difference(stored_values(cluster, pinned), pinned)
    Cluster.objects.filter(pk=cluster.pk).update(refused_host_key="", **pinned)
    cluster.routines.update(requested=True)
    detail = f"{offer.host} {offer.fingerprint}" if offer else ""
    AuditEvent.record(actor, AuditEvent.Action.HOST_KEY_PINNED, cluster, detail, changes=changes)
