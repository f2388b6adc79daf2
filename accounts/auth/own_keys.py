"""People add and remove the SSH keys with which they log in from their own computers."""

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from accounts.auth import credentials
from accounts.auth.ssh_keys import read_public_key
from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, SshKey, User
from accounts.signals import access_changed

MAX_KEYS = 20


@transaction.atomic
def add_key(actor: User, text: str, label: str = "") -> SshKey:
    line = read_public_key(text)
    credentials.require_current(actor)
    if actor.ssh_keys.filter(key=line).exists():
        raise ValidationError(_("You have added this key already."))
    if actor.ssh_keys.count() >= MAX_KEYS:
        raise ValidationError(_("You have reached the limit of %d keys. Remove one first.") % MAX_KEYS)
    key = actor.ssh_keys.create(key=line, label=label)
    AuditEvent.record(actor, AuditEvent.Action.KEY_ADDED, actor, str(key))
    queue_mail(actor.email, "accounts/mail/key_added.txt", key=key)
    access_changed.send(User, user=actor)
    return key


@transaction.atomic
def remove_key(key: SshKey, actor: User) -> None:
    if key.user != actor:
        raise PermissionDenied
    AuditEvent.record(actor, AuditEvent.Action.KEY_REMOVED, actor, str(key))
    key.delete()
    access_changed.send(User, user=actor)
