"""OpenID Connect's code flow, with PKCE, by Authlib."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.django_client import OAuth
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from joserfc.errors import JoseError

from core.errors import ProviderFailed

TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Claims:
    subject: str
    name: str
    email: str
    is_verified: bool

    @property
    def label(self) -> str:
        """Not a name, or an address that nobody vouches for: anyone could choose someone else's."""
        return self.email if self.is_verified and self.email else self.subject


def begin(request: HttpRequest) -> HttpResponse:
    with _provider() as provider:
        response: HttpResponse = provider.authorize_redirect(request, settings.PORTAL_URL + reverse("oidc-return"))
    return response


def finish(request: HttpRequest) -> Claims:
    """Authlib checks the state, and the ID token's signature, issuer, audience, nonce and age."""
    with _provider() as provider:
        token = provider.authorize_access_token(request)
        claims = dict(token["userinfo"])
        if "email" not in claims and (more := provider.userinfo(token=token))["sub"] == claims["sub"]:
            claims |= more
    is_verified = claims.get("email_verified") in (True, "true") or settings.PORTAL_OIDC_TRUST_EMAIL
    return Claims(claims["sub"], claims.get("name", ""), claims.get("email", ""), is_verified)


@contextmanager
def _provider() -> Iterator[Any]:
    try:
        yield OAuth().register(
            "provider",
            client_id=settings.PORTAL_OIDC_CLIENT_ID,
            client_secret=settings.PORTAL_OIDC_CLIENT_SECRET,
            server_metadata_url=f"{settings.PORTAL_OIDC_ISSUER.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "scope": "openid email profile",
                "code_challenge_method": "S256",
                "default_timeout": TIMEOUT_SECONDS,
            },
        )
    except (AuthlibBaseError, JoseError, OSError, ValueError, KeyError) as error:
        raise ProviderFailed(str(error)) from error
