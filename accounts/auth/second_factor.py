"""Time-based codes (RFC 6238), and the gate that asks for one however a person has signed in."""

import hashlib
import secrets
import time
from collections.abc import Callable
from typing import Any

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.contrib.sessions.backends.base import SessionBase
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from accounts.auth import credentials, rate_limits
from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, User
from core.encryption import cipher

STEP_SECONDS = 30
RECOVERY_CODES = 8
PASSED = "second_factor"
OPEN_ROUTES = ("sign-in", "sign-out", "logo", "accent", "policy")


def totp(key: bytes) -> TOTP:
    return TOTP(key, 6, SHA1(), STEP_SECONDS)


def is_required_of(user: User) -> bool:
    return settings.PORTAL_REQUIRE_TOTP and user.is_approver


@transaction.atomic
def set_up(actor: User, key: bytes, code: str) -> list[str]:
    """Gives the recovery codes, which are not kept."""
    credentials.require_current(actor)
    step = _step_of(key, code)
    codes = [f"{secrets.token_hex(4)}-{secrets.token_hex(4)}" for _number in range(RECOVERY_CODES)]
    values = {"encrypted_totp_key": cipher().encrypt(key).decode(), "recovery_digests": list(map(_digest, codes))}
    if not (step and User.objects.filter(pk=actor.pk, encrypted_totp_key="").update(totp_step=step, **values)):
        raise _wrong_code()
    actor.refresh_from_db()
    AuditEvent.record(actor, AuditEvent.Action.TOTP_SET, actor)
    queue_mail(actor.email, "accounts/mail/second_factor.txt", is_set=True)
    return codes


def check(user: User, code: str) -> None:
    """Takes a code from the app or a recovery code, each once. Raises ValidationError."""
    with transaction.atomic():
        # Under the lock, so that guesses sent together are counted one by one.
        user.refresh_from_db(from_queryset=User.objects.select_for_update())
        rate_limits.CODES_BY_PERSON.check(str(user.pk))
        step = _step_of(cipher().decrypt(user.encrypted_totp_key), code)
        if step > user.totp_step or _digest(code) in user.recovery_digests:
            user.totp_step = max(step, user.totp_step)
            user.recovery_digests = [digest for digest in user.recovery_digests if digest != _digest(code)]
            user.save(update_fields=["totp_step", "recovery_digests"])
            return
        rate_limits.CODES_BY_PERSON.record(str(user.pk))
    raise _wrong_code()


@transaction.atomic
def remove(person: User, actor: User | None) -> None:
    """`actor` is None at the portal's own command line."""
    if actor and not (actor == person or actor.is_staff):
        raise PermissionDenied
    if (
        User.objects.filter(pk=person.pk)
        .exclude(encrypted_totp_key="")
        .update(encrypted_totp_key="", recovery_digests=[])
    ):
        AuditEvent.record(actor, AuditEvent.Action.TOTP_REMOVED, person)
        queue_mail(person.email, "accounts/mail/second_factor.txt", is_set=False)
        if actor != person:
            # A browser that gave the password, and waits for the code, would now be let in.
            credentials.end_sessions(person)


def mark_passed(request: HttpRequest, user: User) -> None:
    request.session.cycle_key()
    request.session[PASSED] = _digest(user.encrypted_totp_key)


def gate_before(user: User, session: SessionBase) -> str:
    """The route of the page that this sign-in has yet to pass, if any."""
    if user.encrypted_totp_key:
        return "" if session.get(PASSED) == _digest(user.encrypted_totp_key) else "sign-in-code"
    return "second-factor" if is_required_of(user) else ""


class SecondFactorMiddleware(MiddlewareMixin):
    """It stands before every view, the API's too, so no way of signing in can miss it."""

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *args: Any) -> HttpResponse | None:
        user, match = request.user, request.resolver_match
        if not user.is_authenticated:
            return None
        gate = gate_before(user, request.session)
        if not gate or (match and match.view_name in (gate, *OPEN_ROUTES)):
            return None
        if request.path.startswith("/api/"):
            raise PermissionDenied(_("Finish signing in first: this account needs two-factor authentication."))
        return redirect_to_login(request.get_full_path(), gate)


def _step_of(key: bytes, code: str) -> int:
    """0 if it is none of the last, the present and the next code."""
    typed, now = "".join(code.split()).encode(), int(time.time()) // STEP_SECONDS
    steps = (now + 1, now, now - 1)
    return next((step for step in steps if secrets.compare_digest(totp(key).generate(step * STEP_SECONDS), typed)), 0)


def _digest(code: str) -> str:
    return hashlib.sha256(code.strip().lower().encode()).hexdigest()


def _wrong_code() -> ValidationError:
    return ValidationError(_("That code is wrong, or has been used. Check your phone's clock, and try the next one."))
