"""Limits on what can be done without signing in."""

import hashlib
from dataclasses import dataclass
from datetime import timedelta
from typing import cast

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from accounts.models import Attempt
from core.errors import TooManyAttempts


@dataclass(frozen=True)
class RateLimit:
    name: str
    count: int
    minutes: int

    def check(self, who: str) -> None:
        if self._recent(who).count() >= self.count:
            raise TooManyAttempts(
                _("There have been too many attempts. Try again in %(minutes)d minutes.") % {"minutes": self.minutes}
            )

    def record(self, who: str) -> None:
        Attempt.objects.create(key=self._key(who))

    def spend(self, who: str) -> None:
        self.check(who)
        self.record(who)

    def _recent(self, who: str) -> QuerySet[Attempt]:
        return Attempt.objects.filter(key=self._key(who), at__gt=timezone.now() - timedelta(minutes=self.minutes))

    def _key(self, who: str) -> str:
        return hashlib.sha256(f"{self.name}:{who.casefold()}".encode(errors="replace")).hexdigest()


# The limits by address leave room for a class behind one campus gateway.
FORMS_BY_ADDRESS = RateLimit("public-form", 200, 60)
MAIL_BY_RECIPIENT = RateLimit("mail", 5, 60)
TRIES_BY_INVITATION = RateLimit("invitation", 30, 60)
PROVIDER_VISITS_BY_ADDRESS = RateLimit("provider", 1000, 60)
ANSWERS_BY_APPLICANT = RateLimit("answer", 10, 60)
CODES_BY_PERSON = RateLimit("second-factor", 10, 60)
# fail2ban blocks an address at five failures in ten minutes, and sshd at the fourth in quick succession.
REFUSED_SSH_LOGINS = RateLimit("ssh-login", 3, 10)
# Each may be a refused login too, and one person can claim one name after another.
CLAIM_CHECKS = RateLimit("claim", 3, 10)
FAILED_SIGN_INS_BY_ADDRESS = RateLimit("sign-in-address", 100, 15)
FAILED_SIGN_INS_BY_NAME = RateLimit("sign-in-name", 10, 15)


def client_address(request: HttpRequest) -> str:
    """Reads X-Forwarded-For only as far as PORTAL_PROXY_COUNT trusts it."""
    return BaseThrottle().get_ident(cast(Request, request)) or ""


def forget_old_attempts() -> None:
    Attempt.objects.filter(at__lt=timezone.now() - timedelta(days=1)).delete()
