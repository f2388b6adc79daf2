"""Who is asking: by password on the pages, by token in the API."""

from typing import Any

from django.conf import settings
from django.contrib.auth.backends import ModelBackend
from django.db.models import Exists
from django.http import HttpRequest
from django.utils.translation import gettext as _
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from accounts.auth.second_factor import is_required_of
from accounts.auth.tokens import use_token
from accounts.models import ApiToken, Restore, User


class SignedInRequest(HttpRequest):
    """For annotations: every view requires sign-in unless it says otherwise."""

    user: User


def actor_of(request: Request) -> User:
    assert isinstance(request.user, User)
    return request.user


def username_for(name_or_address: str) -> str:
    field = "email__iexact" if "@" in name_or_address else "username__iexact"
    user = User.objects.filter(**{field: name_or_address}).first()
    return user.username if user else name_or_address


class UsernameOrEmailBackend(ModelBackend):
    """Each stored session names this class by its path, so moving it would sign everyone out."""

    def get_user(self, user_id: int) -> User | None:
        """Every page must know whether a restore waits for its review, and here that costs no query of its own."""
        people = User.objects.annotate(restore_waits=Exists(Restore.objects.filter(is_waiting=True)))
        return next(iter(people.filter(pk=user_id, is_active=True).order_by()), None)

    def authenticate(
        self, request: HttpRequest | None, username: str | None = None, password: str | None = None, **kwargs: Any
    ) -> User | None:
        """Raises ProviderFailed and NotLinked. The portal's own passwords come first, and need no directory."""
        user = super().authenticate(request, username and username_for(username), password, **kwargs)
        if user or not (settings.PORTAL_LDAP_URL and username and password):
            return user
        from accounts.auth.single_sign_on import directory  # python-ldap is an extra.

        user = directory.authenticate(username, password)
        return user if self.user_can_authenticate(user) and user else None


class BearerTokenAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, ApiToken]:
        token = use_token(key)
        if token is None:
            raise AuthenticationFailed(_("This token is not valid. Create one on your profile page."))
        if not token.user.encrypted_totp_key and is_required_of(token.user):
            raise AuthenticationFailed(_("Finish signing in first: this account needs two-factor authentication."))
        return token.user, token


class WithinScope(BasePermission):
    """Every view names its `scope`. A browser's session has them all."""

    def has_permission(self, request: Request, view: Any) -> bool:
        token = request.auth
        if isinstance(token, ApiToken) and view.scope not in token.scopes:
            raise PermissionDenied(_("This token does not have the scope %s.") % view.scope)
        if isinstance(token, ApiToken) and token.is_read_only and request.method not in SAFE_METHODS:
            raise PermissionDenied(_("This token is read-only."))
        return True
