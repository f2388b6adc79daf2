"""Whatever a site may change is read by `env`, and listed in docs/settings.md."""

import hmac
import os
import sys
from pathlib import Path
from urllib.parse import urlsplit

from gateway.config import Config
from portal import data_dir
from portal import environment as read

CHECKOUT = Path(__file__).resolve().parent.parent
PORTAL_DATA_DIR = Path(os.environ.get("PORTAL_DATA_DIR") or "~/.local/share/cluster-portal").expanduser().resolve()
env = read.Environment(PORTAL_DATA_DIR / "settings.env")
web_address = read.address("https://", "http://")

PORTAL_URL_IS_GIVEN = bool(env("PORTAL_URL", read.origin))
PORTAL_URL = env("PORTAL_URL", read.origin, "http://127.0.0.1:8000")
is_https = PORTAL_URL.startswith("https://")
# Browsers take any name under localhost for their own machine, so a portal there needs no wildcard in DNS.
is_local = not is_https and urlsplit(PORTAL_URL).hostname in ("localhost", "127.0.0.1", "::1")
local_apps_url = f"http://*.localhost:{urlsplit(PORTAL_URL).port or 80}" if is_local else ""
PORTAL_APPS_URL = env("PORTAL_APPS_URL", read.wildcard_origin, local_apps_url)
PORTAL_PROXY_COUNT = env("PORTAL_PROXY_COUNT", read.whole_number, "1" if is_https else "0")
PORTAL_SITE_NAME = env("PORTAL_SITE_NAME", str, "Cluster Portal")
PORTAL_LOGO = env("PORTAL_LOGO", read.picture)
PORTAL_POLICY_URL = env("PORTAL_POLICY_URL", web_address)
PORTAL_HELP_URL = env("PORTAL_HELP_URL", read.address("https://", "http://", "mailto:"))
PORTAL_DEMO = bool(os.environ.get("PORTAL_DEMO"))  # Set by the demo command, for its own processes.
DEBUG = env("PORTAL_DEBUG", read.yes_or_no)

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "accounts",
    "clusters",
    "jobs",
    "interactive",
    "allocations",
    "files",
    "storage",
    "adoption",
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
    "portal.review.gate.RestoreMiddleware",
    "accounts.auth.sign_in_required.SignInRequiredMiddleware",
    "accounts.locales.LocaleMiddleware",
    "accounts.auth.second_factor.SecondFactorMiddleware",
    "accounts.mail.outbox.SenderMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "portal.pages.uncached_fragments",
    "portal.errors.RefusalMiddleware",
]

ROOT_URLCONF = "portal.urls"
WSGI_APPLICATION = "portal.wsgi.application"

# Database

DATABASES = {
    "default": env("DATABASE_URL", read.database)
    or {"ENGINE": "django.db.backends.sqlite3", "NAME": PORTAL_DATA_DIR / "portal.sqlite3"}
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

redis_url = env("REDIS_URL", read.address("redis://", "rediss://", "redis+socket://"))
PORTAL_PRIVATE_REDIS = not redis_url
CELERY_BROKER_URL = redis_url or f"redis+socket://{data_dir.redis_socket(PORTAL_DATA_DIR)}"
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
        ("accounts.tasks.expire_and_remind", 60),
        ("accounts.tasks.tidy", 3600),
        ("allocations.tasks.send_monthly_mail", 3600),
        ("adoption.tasks.start_and_chase_review", 600),
        ("portal.tasks.pulse", 3),
        ("portal.tasks.run_checkup", 15),
        ("portal.tasks.forget_old_rows", 3600),
    ]
}
PORTAL_KEEP_JOBS_DAYS = env("PORTAL_KEEP_JOBS_DAYS", read.days, "730")
PORTAL_KEEP_USAGE_DAYS = env("PORTAL_KEEP_USAGE_DAYS", read.days, "3660")

# Mail

vars().update(env("EMAIL_URL", read.mail_server, "smtp://localhost:25"))
EMAIL_TIMEOUT = 15
DEFAULT_FROM_EMAIL = env("PORTAL_FROM_EMAIL", read.sender, "Cluster Portal <portal@localhost>")
PORTAL_WEBHOOK_HOSTS = env("PORTAL_WEBHOOK_HOSTS", read.words, "hooks.slack.com")

# Sign-in and security

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["accounts.authentication.UsernameOrEmailBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
PORTAL_REQUIRE_TOTP = env("PORTAL_REQUIRE_TOTP", read.yes_or_no)
PORTAL_OIDC_ISSUER = env("PORTAL_OIDC_ISSUER", web_address)
PORTAL_OIDC_CLIENT_ID = env("PORTAL_OIDC_CLIENT_ID", str)
PORTAL_OIDC_CLIENT_SECRET = env("PORTAL_OIDC_CLIENT_SECRET", str)
PORTAL_OIDC_NAME = env("PORTAL_OIDC_NAME", str, urlsplit(PORTAL_OIDC_ISSUER).hostname or "")
PORTAL_OIDC_TRUST_EMAIL = env("PORTAL_OIDC_TRUST_EMAIL", read.yes_or_no)
PORTAL_LDAP_URL = env("PORTAL_LDAP_URL", read.address("ldaps://", "ldap://"))
PORTAL_LDAP_BASE = env("PORTAL_LDAP_BASE", str)
PORTAL_LDAP_FILTER = env("PORTAL_LDAP_FILTER", str, "(|(uid={name})(mail={name}))")
PORTAL_LDAP_LOGIN_ATTRIBUTE = env("PORTAL_LDAP_LOGIN_ATTRIBUTE", str, "uid")
PORTAL_LDAP_BIND_DN = env("PORTAL_LDAP_BIND_DN", str)
PORTAL_LDAP_PASSWORD = env("PORTAL_LDAP_PASSWORD", str)
PORTAL_METRICS_TOKEN = env("PORTAL_METRICS_TOKEN", str)
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "home"

ALLOWED_HOSTS = [urlsplit(PORTAL_URL).hostname or "", "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [PORTAL_URL]
CSRF_FAILURE_VIEW = "portal.errors.csrf_failure"
CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = LANGUAGE_COOKIE_SECURE = is_https
# An app's page can set cookies for every host of its domain, but none with this prefix.
cookie_prefix = "__Host-" if is_https and PORTAL_APPS_URL else ""
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = f"{cookie_prefix}sessionid", f"{cookie_prefix}csrftoken"
SECURE_SSL_REDIRECT = is_https and bool(PORTAL_PROXY_COUNT)
SECURE_REDIRECT_EXEMPT = ["^health/", "^metrics$", r"^\.gateway/"]
SECURE_HSTS_SECONDS = 365 * 86400 if is_https else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = True
# The browsers' preload list takes only whole domains, which are the institution's to enter.
SILENCED_SYSTEM_CHECKS = ["security.W021"]
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if PORTAL_PROXY_COUNT else None
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "base-uri": ["'none'"],
        "object-src": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}
# A script of the largest size, however it is escaped.
DATA_UPLOAD_MAX_MEMORY_SIZE = 8 * 1024 * 1024
PORTAL_MAX_UPLOAD_BYTES = env("PORTAL_MAX_UPLOAD_MIB", read.whole_number, "10240") * 1024 * 1024

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "accounts.authentication.BearerTokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated", "accounts.authentication.WithinScope"],
    "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.UserRateThrottle"],
    "DEFAULT_THROTTLE_RATES": {"user": f"{env('PORTAL_API_PER_MINUTE', read.whole_number, '3000')}/minute"},
    "DEFAULT_SCHEMA_CLASS": "portal.api.schema.Schema",
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "portal.api.conventions.OneFormat",
    "DEFAULT_PAGINATION_CLASS": "portal.api.conventions.Pages",
    "EXCEPTION_HANDLER": "portal.api.conventions.error_response",
    "NUM_PROXIES": PORTAL_PROXY_COUNT,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Cluster Portal",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1/",
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "POSTPROCESSING_HOOKS": [],
}

# Pages

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [CHECKOUT / "templates"],  # In a wheel they are in portal/, as are the translations.
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "portal.pages.site",
            ],
            "builtins": ["django.templatetags.i18n", "portal.templatetags.portal", "portal.templatetags.components"],
        },
    }
]
# Each process has its own. The queue's rows are kept apart, so that they cannot push out the API's rate counts.
CACHES = {
    name: {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "LOCATION": name}
    for name in ("default", "template_fragments")
}
FORM_RENDERER = "portal.pages.FormRenderer"

STATIC_URL = "static/"
WHITENOISE_USE_FINDERS = True  # No collectstatic step.

LANGUAGES = [("en", "English"), ("pt-br", "Português (Brasil)"), ("ja", "日本語"), ("ru", "Русский")]
LANGUAGE_CODE = env("PORTAL_LANGUAGE", read.one_of(*dict(LANGUAGES)), "en")
LANGUAGE_COOKIE_AGE = 365 * 86400
LOCALE_PATHS = [CHECKOUT / "locale"]
TIME_ZONE = env("PORTAL_TIME_ZONE", read.time_zone, "UTC")

log_format = env("PORTAL_LOG_FORMAT", read.one_of("json", "text"), "text" if sys.stderr.isatty() else "json")
log_level = env("PORTAL_LOG_LEVEL", read.one_of("INFO", "WARNING", "ERROR"), "WARNING")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"text": {"()": "portal.logs.TextFormatter"}, "json": {"()": "portal.logs.JsonFormatter"}},
    "filters": {"own_faults": {"()": "portal.logs.OwnFaults"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": log_format}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        **{
            app: {"level": log_level}
            for app in (
                "core",
                "accounts",
                "clusters",
                "jobs",
                "interactive",
                "allocations",
                "files",
                "storage",
                "adoption",
                "portal",
            )
        },
        "django": {"handlers": [], "level": "WARNING"},
        # A refused request's path may hold an applicant's link.
        "django.request": {"level": "ERROR"},
        # It logs a traceback for every failed connection, which the portal reports itself.
        "paramiko": {"level": "CRITICAL"},
        "aiohttp.server": {"filters": ["own_faults"]},
    },
}

# Last, so that a wrong setting leaves nothing behind.

secret_key, encryption_key = env("PORTAL_SECRET_KEY", read.long_secret), env("PORTAL_ENCRYPTION_KEY", read.fernet_keys)
env.refuse_unknown()
PORTAL_SETTING_NAMES = env.names
PORTAL_KEYS_ARE_GIVEN = {"secret.key": bool(secret_key), "encryption.key": bool(encryption_key)}
SECRET_KEY = secret_key or data_dir.secret(PORTAL_DATA_DIR / "secret.key", 48)
PORTAL_ENCRYPTION_KEY = encryption_key or data_dir.secret(PORTAL_DATA_DIR / "encryption.key", 32)
PORTAL_GATEWAY = Config(
    key=hmac.new(SECRET_KEY.encode(), b"gateway", "sha256").hexdigest(),
    folder=data_dir.socket_folder(PORTAL_DATA_DIR),
    portal_url=PORTAL_URL,
    apps_url=PORTAL_APPS_URL,
    sign_in_cookie=SESSION_COOKIE_NAME,
)
if isinstance(DATABASES["default"]["NAME"], Path):
    data_dir.private_file(DATABASES["default"]["NAME"])
