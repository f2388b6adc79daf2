"""Who is asking: by password on the pages, by token in the API."""

from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.http import HttpRequest
from django.utils.translation import gettext as _
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from accounts.models import ApiToken, User
from accounts.tokens import use_token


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
    def authenticate(
        self, request: HttpRequest | None, username: str | None = None, password: str | None = None, **kwargs: Any
    ) -> User | None:
        return super().authenticate(request, username and username_for(username), password, **kwargs)


class BearerTokenAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, ApiToken]:
        token = use_token(key)
        if token is None:
            raise AuthenticationFailed(_("This token is not valid. Make one on your profile page."))
        return token.user, token
