"""Who may do what while a restore waits for its review.

Any credential or role in the backup may have been revoked since. So a session, token or link from before does not
work, and a fresh sign-in only shows the state of things. Full rights come from a link printed on the portal's machine.
"""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.contrib.auth.signals import user_logged_in
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from accounts.models import AuditEvent, Restore, User

# Keys of a session. Each holds the id of the restore after which it was earned.
SIGNED_IN = "signed_in_after_restore"
REVIEWER = "reviews_restore"

WITHOUT_SIGN_IN = {"health-live", "health-ready", "metrics", "gateway-ping", "logo", "accent"}
ALWAYS_OPEN = {
    *("sign-in", "sign-in-code", "sign-out", "oidc", "oidc-return", "restore-enter"),
    *("language", "policy", "api-docs", "api-schema"),
}
OPEN_TO_READ = {"home", "run-now", "jobs", "queue", "nodes", "node", "partitions", "keys"}


class ReviewLinks(PasswordResetTokenGenerator):
    """Like a password link, one works once and for three days."""

    def __init__(self, restore: Restore) -> None:
        super().__init__()
        self.key_salt = f"portal.review {restore.pk}"


def link_for(person: User, restore: Restore) -> str:
    AuditEvent.record(None, AuditEvent.Action.RESTORE_LINK_MADE, person)
    return settings.PORTAL_URL + reverse("restore-enter", args=[person.pk, ReviewLinks(restore).make_token(person)])


@receiver(user_logged_in)
def note_sign_in(request: HttpRequest, **kwargs: Any) -> None:
    if restore := Restore.waiting():
        request.session.cycle_key()  # Django keeps the key of a session that was this person's already.
        request.session[SIGNED_IN] = str(restore.pk)


class RestoreMiddleware(MiddlewareMixin):
    """It stands before every view and lists those that stay open, so a new one waits too."""

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *args: Any) -> HttpResponse | None:
        name = request.resolver_match.view_name if request.resolver_match else ""
        if name in WITHOUT_SIGN_IN or not getattr(request.user, "restore_waits", True):
            return None
        if not (restore := Restore.waiting()):
            return None
        request.restore = restore  # type: ignore[attr-defined]
        if request.session.get(SIGNED_IN) != str(restore.pk):
            request.user = AnonymousUser()
        user = request.user
        is_reviewer = user.is_staff and request.session.get(REVIEWER) == str(restore.pk)
        if is_reviewer and "Authorization" not in request.headers:
            return None
        if isinstance(user, User):
            user.is_staff = user.is_supervisor = user.is_approver = False  # For this request only.
        if name in ALWAYS_OPEN or (name in OPEN_TO_READ and request.method in ("GET", "HEAD")):
            return None
        return _wait(request)


def _wait(request: HttpRequest) -> HttpResponse:
    if request.path.startswith("/api/"):
        detail = _("The portal was restored from a backup, and waits for an administrator's review. Try again later.")
        return JsonResponse({"code": "restore_waiting", "detail": detail, "fields": {}}, status=503)
    return render(request, "restore/waiting.html", status=503)
