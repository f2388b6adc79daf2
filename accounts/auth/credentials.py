"""Ends, for good, what someone other than a person may hold of theirs.

Sessions and mailed links are signed, not listed. Each is signed with a salt from the person's row, and a new salt
ends them all. It is random, since a count would come round again after a restore. Tokens, keys and sign-on identities
are rows, and are deleted.
"""

import secrets
from collections.abc import Collection
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import models, transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.mail.outbox import queue_mail
from accounts.models import AddressChange, AuditEvent, User
from accounts.signals import access_changed


class Credential(models.TextChoices):
    SESSIONS = "sessions", gettext_lazy("Browser sessions and e-mailed links")
    TOKENS = "tokens", gettext_lazy("API tokens")
    KEYS = "keys", gettext_lazy("SSH keys added in the portal")
    PASSWORD = "password", gettext_lazy("The portal's password")
    IDENTITIES = "identities", gettext_lazy("Links to single sign-on")


USUAL = (Credential.SESSIONS, Credential.TOKENS, Credential.KEYS)


@transaction.atomic
def revoke(person: User, actor: User | None, kinds: Collection[str] = USUAL, reason: str = "") -> None:
    """Audited, and the person is told. The account stays as open as it was. `actor` is None at the command line."""
    if actor and not actor.is_staff:
        raise PermissionDenied(_("Only an administrator may do this."))
    chosen = sorted(set(map(Credential, kinds)), key=list(Credential).index)
    if not chosen:
        return
    ended = end(person, chosen)
    detail = "; ".join(filter(None, [reason, *ended]))
    AuditEvent.record(actor, AuditEvent.Action.CREDENTIALS_REVOKED, person, detail)
    context: dict[str, Any] = {"kinds": chosen, "reason": reason, "person": person}
    queue_mail(person.email, "accounts/mail/credentials_revoked.txt", caused_by=actor.email if actor else "", **context)


@transaction.atomic
def end(person: User, kinds: Collection[str]) -> list[str]:
    """For a caller that checks the actor, audits and tells the person itself. Gives what was ended, for the log."""
    User.objects.select_for_update().get(pk=person.pk)
    ended = []
    if Credential.SESSIONS in kinds:
        end_sessions(person)
        end_links(person)
        ended.append("sessions and mailed links")
    if Credential.TOKENS in kinds:
        ended += _delete("token", person.api_tokens.all())
    if Credential.KEYS in kinds:
        ended += _delete("key", person.ssh_keys.all())
        access_changed.send(User, user=person)
    if Credential.PASSWORD in kinds:
        person.set_unusable_password()
        person.save(update_fields=["password"])
        end_sessions(person)
        ended.append("password")
    if Credential.IDENTITIES in kinds:
        ended += _delete("identity", person.identities.all())
        end_sessions(person)
    return ended


def end_sessions(person: User) -> None:
    """Also the links that set a password, since each of those signs its holder in."""
    person.session_salt = secrets.token_hex(16)
    person.save(update_fields=["session_salt"])


def end_links(person: User) -> None:
    person.link_salt = secrets.token_hex(16)
    person.save(update_fields=["link_salt"])
    AddressChange.objects.filter(user=person).delete()


def require_current(actor: User) -> None:
    """Locks the person's row. A request that began before a revocation must not leave a new credential after it."""
    if not User.objects.select_for_update().filter(pk=actor.pk, session_salt=actor.session_salt).first():
        raise PermissionDenied(_("You have been signed out. Sign in again."))


def _delete(kind: str, rows: QuerySet[models.Model]) -> list[str]:
    names = [f"{kind} {row}" for row in rows]
    rows.delete()
    return names
