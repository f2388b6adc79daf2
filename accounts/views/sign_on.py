"""The page on which people link single sign-on to their own account, and unlink it."""

from dataclasses import asdict

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from accounts.auth import single_sign_on
from accounts.auth.single_sign_on import Visitor
from accounts.authentication import SignedInRequest
from accounts.forms.sign_in import DirectoryForm
from accounts.models.identity import DIRECTORY

OFFER = "offered_identity"
# Short, since on a shared computer the next person to sign in would be offered it.
OFFER_SECONDS = 15 * 60


def offer(request: HttpRequest, visitor: Visitor) -> None:
    """Remembers who this browser is at the provider, until an account's owner says that this is they."""
    request.session[OFFER] = {"visitor": asdict(visitor), "until": timezone.now().timestamp() + OFFER_SECONDS}


@never_cache
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def manage(request: SignedInRequest) -> HttpResponse:
    step, offered = request.POST.get("step"), _offered(request)
    form = DirectoryForm(request.user, request.POST if step == "directory" else None)
    if step in ("link", "decline"):
        request.session.pop(OFFER, None)
        if step == "link":
            _link_offered(request, offered)
        return redirect("sign-on")
    if form.is_valid():
        single_sign_on.link(request.user, form.visitor)
        messages.success(request, _("Single sign-on is linked."))
        return redirect("sign-on")
    identities = list(request.user.identities.all())
    linked = {identity.issuer for identity in identities}
    context = {
        "identities": identities,
        "offered": offered,
        "provider": settings.PORTAL_OIDC_NAME,
        "can_link_provider": settings.PORTAL_OIDC_ISSUER and settings.PORTAL_OIDC_ISSUER not in linked,
        "form": form if settings.PORTAL_LDAP_URL and DIRECTORY not in linked else None,
    }
    return render(request, "accounts/sign_on.html", context)


@require_POST
def unlink(request: SignedInRequest, pk: int) -> HttpResponse:
    single_sign_on.unlink(get_object_or_404(request.user.identities, pk=pk), request.user)
    request.user.refresh_from_db()
    update_session_auth_hash(request, request.user)
    messages.success(request, _("Single sign-on is unlinked, and your other browsers are signed out."))
    return redirect("sign-on")


def _offered(request: HttpRequest) -> Visitor | None:
    held = request.session.get(OFFER)
    return Visitor(**held["visitor"]) if held and held["until"] > timezone.now().timestamp() else None


def _link_offered(request: SignedInRequest, offered: Visitor | None) -> None:
    # Another tab may have brought back someone else since this page was drawn.
    if offered and offered.subject == request.POST.get("subject"):
        single_sign_on.link(request.user, offered)
        messages.success(request, _("Single sign-on is linked."))
    else:
        messages.warning(request, _("That took too long. Link it again."))
