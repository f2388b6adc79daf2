"""API tokens. They are long and random, so a plain digest is enough to store them."""

import hashlib
import secrets
from collections.abc import Collection
from datetime import date, timedelta

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.auth import credentials
from accounts.models import ApiToken, AuditEvent, User
from core.errors import Conflict

PREFIX = "cpt_"  # Lets a secret scanner recognise a leaked one.
MAX_TOKENS = 100
LAST_USE_PRECISION = timedelta(minutes=1)


@transaction.atomic
def create_token(
    actor: User,
    name: str,
    scopes: Collection[str] = ApiToken.Scope.values,
    *,
    is_read_only: bool = False,
    ends_on: date | None = None,
) -> str:
    """The token itself is returned once, and never stored."""
    credentials.require_current(actor)
    if actor.api_tokens.count() >= MAX_TOKENS:
        raise Conflict(_("You have reached the limit of %d tokens. Revoke one first.") % MAX_TOKENS)
    secret = PREFIX + secrets.token_urlsafe(32)
    token = ApiToken.objects.create(
        user=actor, name=name, digest=_digest(secret), scopes=list(scopes), is_read_only=is_read_only, ends_on=ends_on
    )
    rights = [*scopes, "read-only"] if is_read_only else scopes
    AuditEvent.record(actor, AuditEvent.Action.TOKEN_CREATED, token, " ".join(rights))
    return secret


@transaction.atomic
def revoke_token(token: ApiToken, actor: User) -> None:
    if token.user != actor:
        raise PermissionDenied
    AuditEvent.record(actor, AuditEvent.Action.TOKEN_REVOKED, token)
    token.delete()


def use_token(secret: str) -> ApiToken | None:
    current = ApiToken.objects.exclude(ends_on__lt=timezone.localdate())
    token = current.select_related("user").filter(digest=_digest(secret), user__is_active=True).first()
    now = timezone.now()
    if token and (token.last_used_at is None or now - token.last_used_at > LAST_USE_PRECISION):
        ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)
    return token


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
