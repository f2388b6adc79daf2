from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.login_names import check_login_name
from accounts.models import AccountRequest, User
from accounts.ssh_keys import is_private_key, read_public_key


class LoginField(forms.CharField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(
            label=_("Login"),
            help_text=_("Your user name on the cluster, such as jsilva: lower-case letters, digits, - and _."),
            widget=forms.TextInput({"autocapitalize": "none", "autocomplete": "username", "spellcheck": "false"}),
            **kwargs,
        )

    def clean(self, value: Any) -> str:
        name: str = super().clean(value).lower()
        check_login_name(name)
        return name


class SupervisorField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, obj: User) -> str:
        return f"{obj} ({obj.affiliation})" if obj.affiliation else str(obj)


class ApplicationForm(forms.ModelForm):  # type: ignore[type-arg]
    login = LoginField()
    supervisor = SupervisorField(
        User.objects.filter(is_supervisor=True, is_active=True),
        label=_("Supervising professor"),
        empty_label=_("Choose…"),
        help_text=_("They will be asked to approve your account."),
    )
    accept_policy = forms.BooleanField(
        label=_("I accept the usage policy"), error_messages={"required": _("An account needs your acceptance.")}
    )

    class Meta:
        model = AccountRequest
        fields = ["name", "email", "login", "affiliation", "supervisor", "purpose", "ssh_key"]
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


class OtherLoginForm(forms.Form):
    login = LoginField()
