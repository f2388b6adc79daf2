import logging
from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm, UsernameField
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext_lazy as _

from accounts import rate_limits
from accounts.authentication import username_for
from accounts.errors import ProviderFailed
from accounts.models import AuditEvent, User

logger = logging.getLogger(__name__)


class SignInForm(AuthenticationForm):
    username = UsernameField(label=_("E-mail or username"), max_length=254, widget=forms.TextInput({"autofocus": True}))
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": _("That e-mail or username and that password do not match an account."),
    }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Django sizes this field for a username, and an address may be longer.
        self.fields["username"].max_length = self.fields["username"].widget.attrs["maxlength"] = 254  # type: ignore[attr-defined]

    def clean(self) -> dict[str, Any]:
        assert self.request
        address = rate_limits.client_address(self.request)
        # By name and address together, so that a stranger elsewhere cannot lock someone out.
        name = f"{username_for(self.cleaned_data.get('username', ''))} {address}"
        limits = {rate_limits.FAILED_SIGN_INS_BY_ADDRESS: address, rate_limits.FAILED_SIGN_INS_BY_NAME: name}
        for limit, who in limits.items():
            limit.check(who)
        try:
            return super().clean()
        except ProviderFailed as error:
            logger.warning("The directory could not be asked: %s", error)
            for limit, who in limits.items():
                limit.record(who)
            raise ValidationError(_("The directory that checks passwords is not answering. Try again later.")) from None
        except ValidationError:
            for limit, who in limits.items():
                limit.record(who)
            raise


class NewPasswordForm(SetPasswordForm):  # type: ignore[type-arg]
    def save(self, commit: bool = True) -> User:
        """Django's writes the whole row, which would undo a suspension made while the password was hashed."""
        user: User = super().save(commit=False)
        if commit:
            with transaction.atomic():
                user.save(update_fields=["password"])
                AuditEvent.record(user, AuditEvent.Action.PASSWORD_SET, user)
        return user


class ChangePasswordForm(NewPasswordForm, PasswordChangeForm):
    pass


class ResetRequestForm(forms.Form):
    email = forms.EmailField(label=_("E-mail"), max_length=254, widget=forms.EmailInput({"autocomplete": "email"}))


class CodeForm(forms.Form):
    code = forms.CharField(
        label=_("Code"),
        max_length=40,
        widget=forms.TextInput({"autocomplete": "one-time-code", "autocapitalize": "none", "autofocus": True}),
    )
