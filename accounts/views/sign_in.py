from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_not_required
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse, reverse_lazy
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from accounts.auth import rate_limits
from accounts.auth.passwords import password_links, send_password_link
from accounts.forms.sign_in import ChangePasswordForm, NewPasswordForm, ResetRequestForm, SignInForm
from accounts.models import User


class SignIn(auth_views.LoginView):
    form_class = SignInForm
    template_name = "accounts/sign_in.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(provider=settings.PORTAL_OIDC_NAME, **kwargs)


def next_page(request: HttpRequest) -> str:
    wanted = request.GET.get("next", "")
    return wanted if wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None) else reverse("home")


class SetPassword(SuccessMessageMixin, auth_views.PasswordResetConfirmView):  # type: ignore[type-arg]
    form_class = NewPasswordForm
    template_name = "accounts/password_set.html"
    token_generator = password_links
    post_reset_login = True
    success_url = reverse_lazy("home")
    success_message = _("Your password is set.")

    def get_user(self, uidb64: str) -> User | None:
        """A link that was mailed before the account closed must not choose the password that it reopens with."""
        user = super().get_user(uidb64)
        return user if isinstance(user, User) and user.is_active else None

    def render_to_response(self, context: dict[str, Any], **options: Any) -> HttpResponse:
        return super().render_to_response(context, status=200 if context["validlink"] else 404, **options)


class ChangePassword(SuccessMessageMixin, auth_views.PasswordChangeView):  # type: ignore[type-arg]
    form_class = ChangePasswordForm
    template_name = "accounts/password_change.html"
    success_url = reverse_lazy("profile")
    success_message = _("Your password is changed.")


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def forgot_password(request: HttpRequest) -> HttpResponse:
    form = ResetRequestForm(request.POST or None)
    if form.is_valid():
        rate_limits.FORMS_BY_ADDRESS.spend(rate_limits.client_address(request))
        send_password_link(form.cleaned_data["email"])
        messages.success(request, _("If that e-mail address has an account, a link to set a password is on its way."))
        return redirect("sign-in")
    return render(request, "accounts/password_forgot.html", {"form": form})
