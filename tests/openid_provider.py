"""django-oauth-toolkit as an OpenID provider. Usage: python openid_provider.py FOLDER PORT REDIRECT_URI

/as/?sub=…&email=… says who is at the browser.
"""

import json
import sys

import django
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from django.conf import settings

folder, port, redirect_uri = sys.argv[1:]
key = rsa.generate_private_key(65537, 2048).private_bytes(
    serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
)
settings.configure(
    SECRET_KEY="sample",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{folder}/provider.sqlite3"}},
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions", "oauth2_provider"],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    OAUTH2_PROVIDER={
        "OIDC_ENABLED": True,
        "PKCE_REQUIRED": True,
        "OIDC_RSA_PRIVATE_KEY": key.decode(),
        "OAUTH2_VALIDATOR_CLASS": f"{__name__}.Claims",
        "SCOPES": dict.fromkeys(["openid", "email", "profile"], ""),
    },
)
django.setup()

from django.contrib import auth  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.http import HttpResponse  # noqa: E402
from django.urls import include, path  # noqa: E402
from oauth2_provider.models import Application  # noqa: E402
from oauth2_provider.oauth2_validators import OAuth2Validator  # noqa: E402


class Claims(OAuth2Validator):
    def get_additional_claims(self, request):
        return json.loads(request.user.last_name)


def become(request):
    claims = request.GET.dict() | {"email_verified": "unverified" not in request.GET}
    user, _is_new = auth.get_user_model().objects.update_or_create(
        username=claims["sub"], defaults={"last_name": json.dumps(claims)}
    )
    auth.login(request, user)
    return HttpResponse()


urlpatterns = [path("as/", become), path("", include("oauth2_provider.urls"))]

call_command("migrate", verbosity=0)
Application.objects.create(
    client_id="portal",
    client_secret="sample-secret",
    client_type="confidential",
    authorization_grant_type="authorization-code",
    algorithm="RS256",
    redirect_uris=redirect_uri,
    skip_authorization=True,
)
call_command("runserver", f"127.0.0.1:{port}", "--noreload", "--skip-checks")
