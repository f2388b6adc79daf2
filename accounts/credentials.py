"""Ends, for good, what someone other than a person may hold of theirs.

Sessions and mailed links are signed, not listed. Each carries a count from the person's row, and raising that count
ends them all. Tokens, keys and sign-on identities are rows, and are deleted.
"""

from collections.abc import Collection

from django.contrib.auth.hashers import make_password
from django.core.exceptions import PermissionDenied
from django.db import models, transaction
from django.db.models import F, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.models import AddressChange, AuditEvent, User
from accounts.outbox import queue_mail
from accounts.signals import access_changed


class Credential(models.TextChoices):
    SESSIONS = "sessions", gettext_lazy("Browser sessions and mailed links")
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
    context = {"kinds": chosen, "reason": reason, "person": person}
    queue_mail(person.email, "accounts/mail/credentials_revoked.txt", caused_by=actor.email if actor else "", **context)


@transaction.atomic
def end(person: User, kinds: Collection[str]) -> list[str]:
    """For a caller that checks the actor, audits and tells the person itself. Gives what was ended, for the log."""
    row, ended = User.objects.filter(pk=person.pk), []
    row.select_for_update().get()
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
        row.update(password=make_password(None))
        person.refresh_from_db(fields=["password"])
        end_sessions(person)
        ended.append("password")
    if Credential.IDENTITIES in kinds:
        ended += _delete("identity", person.identities.all())
        end_sessions(person)
    return ended


def end_sessions(person: User) -> None:
    """Also the links that set a password, since each of those signs its holder in."""
    User.objects.filter(pk=person.pk).update(sessions_ended=F("sessions_ended") + 1)
    person.refresh_from_db(fields=["sessions_ended"])


def end_links(person: User) -> None:
    User.objects.filter(pk=person.pk).update(links_ended=F("links_ended") + 1)
    person.refresh_from_db(fields=["links_ended"])
    AddressChange.objects.filter(user=person).delete()


def require_current(actor: User) -> None:
    """Locks the person's row. A request that began before a revocation must not leave a new credential after it."""
    if not User.objects.select_for_update().filter(pk=actor.pk, sessions_ended=actor.sessions_ended).first():
        raise PermissionDenied(_("You have been signed out. Sign in again."))


def _delete(kind: str, rows: QuerySet[models.Model]) -> list[str]:
    names = [f"{kind} {row}" for row in rows]
    rows.delete()
    return names
