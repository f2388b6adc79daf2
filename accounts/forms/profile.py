from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from accounts.auth.ssh_keys import is_private_key
from accounts.forms.fields import LastDayField
from accounts.models import ApiToken, User

# Only administrators are offered these, and must tick them themselves.
STAFF_SCOPES = (ApiToken.Scope.PEOPLE, ApiToken.Scope.SITE)
USUAL_SCOPES = [(value, label) for value, label in ApiToken.Scope.choices if value not in STAFF_SCOPES]


class TokenForm(forms.Form):
    name = forms.CharField(label=_("Token name"), max_length=80, help_text=_("Where you will use it, such as laptop."))
    scopes = forms.MultipleChoiceField(
        label=_("Scopes"),
        choices=ApiToken.Scope,
        initial=[value for value, _label in USUAL_SCOPES],
        widget=forms.CheckboxSelectMultiple,
    )
    is_read_only = forms.BooleanField(label=_("Read-only"), required=False)
    ends_on = LastDayField()

    def __init__(self, user: User, data: Any = None) -> None:
        super().__init__(data)
        self.user = user
        if not user.is_staff:
            self.fields["scopes"].choices = USUAL_SCOPES  # type: ignore[attr-defined]

    def clean_name(self) -> str:
        """Also what stops a reload of the page from making a second token."""
        name: str = self.cleaned_data["name"]
        if self.user.api_tokens.filter(name=name).exists():
            raise ValidationError(_("You already have a token of this name."))
        return name


class KeyForm(forms.Form):
    key = forms.CharField(
        label=_("SSH public key"),
        max_length=16384,
        widget=forms.Textarea({"rows": 3, "class": "mono", "spellcheck": "false"}),
        help_text=_("The line in ~/.ssh/id_ed25519.pub, or what PuTTYgen saves as the public key."),
    )
    label = forms.CharField(label=_("Where it is (optional)"), max_length=80, required=False)

    def full_clean(self) -> None:
        super().full_clean()
        if is_private_key(self.data.get("key", "")):
            self.data = {"label": self.data.get("label")}  # It is not sent back over the network.
