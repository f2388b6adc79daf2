"""Every setting that a site may change comes from the environment; docs/administration.md lists them."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ

from portal import data_dir

env = environ.Env()

PORTAL_DATA_DIR = Path(env.str("PORTAL_DATA_DIR", "") or "~/.local/share/cluster-portal").expanduser().resolve()
PORTAL_URL: str = env.str("PORTAL_URL", "http://127.0.0.1:8000").rstrip("/")
PORTAL_SITE_NAME: str = env.str("PORTAL_SITE_NAME", "Cluster Portal")
PORTAL_PROXY_COUNT: int = env.int("PORTAL_PROXY_COUNT", 0)
PORTAL_DEMO: bool = env.bool("PORTAL_DEMO", False)  # Set by the demo command, for its own processes.
PORTAL_PRIVATE_REDIS = not env.str("REDIS_URL", "")

SECRET_KEY: str = env.str("PORTAL_SECRET_KEY", "") or data_dir.secret(PORTAL_DATA_DIR / "secret.key")
PORTAL_ENCRYPTION_KEY: str = env.str("PORTAL_ENCRYPTION_KEY", "") or data_dir.secret(PORTAL_DATA_DIR / "encryption.key")
DEBUG: bool = env.bool("PORTAL_DEBUG", False)

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "rest_framework",
    "accounts",
    "clusters",
    "jobs",
    "portal",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.gzip.GZipMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "accounts.second_factor.SecondFactorMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "portal.errors.RefusalMiddleware",
]

ROOT_URLCONF = "portal.urls"
WSGI_APPLICATION = "portal.wsgi.application"

# Database

DATABASES: dict[str, dict[str, Any]] = {
    "default": env.db_url("DATABASE_URL")
    if env.str("DATABASE_URL", "")
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": data_dir.private_file(PORTAL_DATA_DIR / "portal.sqlite3")}
}
DATABASES["default"] |= {"CONN_MAX_AGE": 300, "CONN_HEALTH_CHECKS": True}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # Without IMMEDIATE, a transaction that reads before it writes fails at once as "locked".
    DATABASES["default"]["OPTIONS"] = {
        "init_command": "PRAGMA journal_mode=WAL",
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Workers

CELERY_BROKER_URL: str = env.str("REDIS_URL", "") or f"redis+socket://{data_dir.redis_socket(PORTAL_DATA_DIR)}"
# With Redis down, a page must not wait for it.
CELERY_BROKER_TRANSPORT_OPTIONS = {"max_retries": 0, "socket_connect_timeout": 1, "socket_timeout": 5}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 16
# Each sweep looks in the database for work that is due, so a lost message only delays it.
CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": seconds, "options": {"expires": 2 * seconds}}
    for task, seconds in [
        ("clusters.tasks.start_due_routines", 1),
        ("jobs.tasks.start_due_submissions", 1),
        ("accounts.tasks.send_mail", 2),
        ("jobs.tasks.send_chat", 5),
        ("accounts.tasks.keep_dates", 60),
        ("accounts.tasks.tidy", 3600),
    ]
}

# Mail

vars().update(environ.Env.email_url_config(env.str("EMAIL_URL", "smtp://localhost:25")))
EMAIL_TIMEOUT = 15
PORTAL_WEBHOOK_HOSTS: list[str] = env.list("PORTAL_WEBHOOK_HOSTS", default=["hooks.slack.com"])
DEFAULT_FROM_EMAIL: str = env.str("PORTAL_FROM_EMAIL", "Cluster Portal <portal@localhost>")

# Sign-in and security

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["accounts.authentication.UsernameOrEmailBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
PORTAL_REQUIRE_TOTP: bool = env.bool("PORTAL_REQUIRE_TOTP", False)
PORTAL_OIDC_ISSUER: str = env.str("PORTAL_OIDC_ISSUER", "")
PORTAL_OIDC_CLIENT_ID: str = env.str("PORTAL_OIDC_CLIENT_ID", "")
PORTAL_OIDC_CLIENT_SECRET: str = env.str("PORTAL_OIDC_CLIENT_SECRET", "")
PORTAL_OIDC_NAME: str = env.str("PORTAL_OIDC_NAME", "") or urlsplit(PORTAL_OIDC_ISSUER).hostname or ""
PORTAL_OIDC_TRUST_EMAIL: bool = env.bool("PORTAL_OIDC_TRUST_EMAIL", False)
PORTAL_LDAP_URL: str = env.str("PORTAL_LDAP_URL", "")
PORTAL_LDAP_BASE: str = env.str("PORTAL_LDAP_BASE", "")
PORTAL_LDAP_FILTER: str = env.str("PORTAL_LDAP_FILTER", "(|(uid={name})(mail={name}))")
PORTAL_LDAP_BIND_DN: str = env.str("PORTAL_LDAP_BIND_DN", "")
PORTAL_LDAP_PASSWORD: str = env.str("PORTAL_LDAP_PASSWORD", "")
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "home"

ALLOWED_HOSTS = [urlsplit(PORTAL_URL).hostname or "", "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [PORTAL_URL]
CSRF_FAILURE_VIEW = "portal.errors.csrf_failure"
CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = PORTAL_URL.startswith("https://")
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if PORTAL_PROXY_COUNT else None
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}
# A script of the largest size, however it is escaped.
DATA_UPLOAD_MAX_MEMORY_SIZE = 8 * 1024 * 1024
PORTAL_MAX_UPLOAD_BYTES: int = env.int("PORTAL_MAX_UPLOAD_MIB", 10240) * 1024 * 1024

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "accounts.authentication.BearerTokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "portal.api_conventions.OneFormat",
    "DEFAULT_PAGINATION_CLASS": "portal.api_conventions.Pages",
    "EXCEPTION_HANDLER": "portal.api_conventions.error_response",
    "NUM_PROXIES": PORTAL_PROXY_COUNT,
}

# Pages

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [Path(__file__).resolve().parent.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "portal.pages.site",
            ],
            "builtins": ["django.templatetags.i18n", "portal.templatetags.portal"],
        },
    }
]
FORM_RENDERER = "portal.pages.FormRenderer"

STATIC_URL = "static/"
WHITENOISE_USE_FINDERS = True  # No collectstatic step.

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English")]
TIME_ZONE: str = env.str("PORTAL_TIME_ZONE", "UTC")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        # A refused request's path may hold an applicant's link.
        "django.request": {"level": "ERROR"},
        # It logs a traceback for every failed connection, which the portal reports itself.
        "paramiko": {"level": "CRITICAL"},
    },
}
