import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm, UsernameField
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext_lazy as _

from accounts.auth import credentials, rate_limits
from accounts.authentication import username_for
from accounts.models import AuditEvent, User
from core.errors import NotLinked, ProviderFailed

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
        with _counting_failures(limits), _directory_errors():
            return super().clean()


class DirectoryForm(forms.Form):
    """Once it is valid, `visitor` is who the directory says they are."""

    name = forms.CharField(
        label=_("Directory username"), max_length=254, widget=forms.TextInput({"autocapitalize": "none"})
    )
    password = forms.CharField(label=_("Directory password"), strip=False, widget=forms.PasswordInput)

    def __init__(self, user: User, data: Any = None) -> None:
        super().__init__(data)
        self.user = user

    def clean(self) -> None:
        if self.errors:
            return
        if not settings.PORTAL_LDAP_URL:
            raise ValidationError(_("This site has no directory."))
        from accounts.auth.single_sign_on import directory  # python-ldap is an extra.

        with _counting_failures({rate_limits.FAILED_SIGN_INS_BY_NAME: f"linking {self.user.pk}"}), _directory_errors():
            entry = directory.find_entry(**self.cleaned_data)
            if entry is None:
                raise ValidationError(_("That username and password do not match an entry in the directory."))
        self.visitor = entry.visitor


class NewPasswordForm(SetPasswordForm):  # type: ignore[type-arg]
    def save(self, commit: bool = True) -> User:
        """Django's writes the whole row, which would undo a suspension made while the password was hashed."""
        user: User = super().save(commit=False)
        if commit:
            with transaction.atomic():
                credentials.require_current(user)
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


@contextmanager
def _counting_failures(limits: dict[rate_limits.RateLimit, str]) -> Iterator[None]:
    for limit, who in limits.items():
        limit.check(who)
    try:
        yield
    except ValidationError:
        for limit, who in limits.items():
            limit.record(who)
        raise


@contextmanager
def _directory_errors() -> Iterator[None]:
    try:
        yield
    except ProviderFailed as error:
        logger.warning("The directory could not be asked: %s", error)
        raise ValidationError(_("The directory that checks passwords is not answering. Try again later.")) from None
    except NotLinked:
        words = _(
            "The directory knows you, but your entry is not linked to an open account here. If you have one, sign in "
            "once with this portal's own password, which you can set below, and link the entry on your profile."
        )
        raise ValidationError(words) from None
