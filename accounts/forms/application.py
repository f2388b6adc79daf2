from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.approvals.login_names import check_login_name
from accounts.auth.ssh_keys import is_private_key, read_public_key
from accounts.forms.fields import SupervisorField
from accounts.models import AccountRequest


class LoginField(forms.CharField):
    def __init__(self, **kwargs: Any) -> None:
        defaults: dict[str, Any] = {
            "label": _("Login"),
            "help_text": _("Your username on the cluster, such as jsilva: lower-case letters, digits, - and _."),
            "widget": forms.TextInput({"autocapitalize": "none", "autocomplete": "username", "spellcheck": "false"}),
        }
        super().__init__(**defaults | kwargs)

    def clean(self, value: Any) -> str:
        name: str = super().clean(value).lower()
        if name:
            check_login_name(name)
        return name


class ApplicantForm(forms.ModelForm):  # type: ignore[type-arg]
    """What every kind of applicant fills in."""

    login = LoginField()
    accept_policy = forms.BooleanField(
        label=_("I accept the usage policy"),
        error_messages={"required": _("You must accept the usage policy to get an account.")},
    )

    class Meta:
        model = AccountRequest
        fields = ["name", "login", "ssh_key"]
        widgets = {
            "name": forms.TextInput({"autocomplete": "name"}),
            "email": forms.EmailInput({"autocomplete": "email"}),
            "purpose": forms.Textarea({"rows": 4}),
            "ssh_key": forms.Textarea({"rows": 3, "class": "mono", "spellcheck": "false"}),
        }
        labels = {"ssh_key": _("SSH public key (optional)")}
        help_texts = {
            "email": _("We will send a link to confirm it."),
            "affiliation": _("Your department, programme or institution."),
            "purpose": _("What you will run, in a few sentences."),
            "ssh_key": _("Only if you also want to log in from a terminal: the line in ~/.ssh/id_ed25519.pub."),
        }

    def clean_name(self) -> str:
        return " ".join(self.cleaned_data["name"].split())

    def clean_ssh_key(self) -> str:
        text = self.cleaned_data["ssh_key"]
        return text and read_public_key(text)

    def full_clean(self) -> None:
        super().full_clean()
        # Everything typed is kept, except a private key, which is not sent back over the network.
        if is_private_key(self.data.get("ssh_key", "")):
            self.data = {name: self.data[name] for name in self.data if name != "ssh_key"}


class ApplicationForm(ApplicantForm):
    supervisor = SupervisorField(required=False, help_text=_("They will be asked to approve your account."))

    class Meta(ApplicantForm.Meta):
        fields = [
            "name",
            "email",
            "login",
            "affiliation",
            "supervisor",
            "unlisted_name",
            "unlisted_email",
            "purpose",
            "ssh_key",
        ]

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if data.get("supervisor"):
            return data | {"unlisted_name": "", "unlisted_email": ""}
        if self.errors.keys() & {"supervisor", "unlisted_name", "unlisted_email"}:
            return data
        if not (data["unlisted_name"] and data["unlisted_email"]):
            self.add_error("supervisor", _("Choose your professor, or enter their name and e-mail address below."))
        elif data["unlisted_email"].lower() == data.get("email", "").lower():
            self.add_error(
                "unlisted_email",
                _("This is your own e-mail address. If you are a professor, choose “I am a professor”."),
            )
        return data


class ProfessorForm(ApplicantForm):
    login = LoginField(
        required=False,
        label=_("Login (optional)"),
        help_text=_("Your username on the cluster, such as jsilva. You need one only to run jobs yourself."),
    )
    purpose = forms.CharField(
        label=_("Your position"),
        max_length=2000,
        widget=forms.Textarea({"rows": 3}),
        help_text=_("Include a link to a page at your institution where staff can check it."),
    )

    class Meta(ApplicantForm.Meta):
        fields = ["name", "email", "login", "affiliation", "purpose", "ssh_key"]


class OtherLoginForm(forms.Form):
    login = LoginField()
