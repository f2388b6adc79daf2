"""The forms of the site's own row: its look, texts, terms and rules."""

from typing import Any

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.text import normalize_newlines
from django.utils.translation import gettext_lazy as _

from accounts.models import Logo, Site
from core.editing import EditedAlone
from portal.branding import logos


class RowForm(EditedAlone, forms.ModelForm):  # type: ignore[type-arg]
    def clean(self) -> dict[str, Any]:
        """A browser sends Windows line ends, which would make an untouched text differ from the stored one."""
        for name, value in self.cleaned_data.items():
            if isinstance(value, str):
                self.cleaned_data[name] = normalize_newlines(value)
        return self.cleaned_data

    def refuse(self, error: ValidationError) -> None:
        """Shows what a service found, beside its field if the form has that."""
        found = error.message_dict if hasattr(error, "error_dict") else {"": error.messages}
        for name, words in found.items():
            self.add_error(name if name in self.fields else None, ValidationError(words))


class LookForm(RowForm):
    upload = forms.FileField(
        label=_("Logo"),
        required=False,
        widget=forms.FileInput({"accept": "image/png,image/jpeg,image/webp,image/svg+xml"}),
        help_text=_("A PNG, JPEG, WebP or SVG file of at most 512 KiB."),
    )
    removes_logo = forms.BooleanField(label=_("Remove the uploaded logo"), required=False)

    class Meta:
        model = Site
        fields = ["name", "accent", "logo"]
        widgets = {
            "accent": forms.TextInput({"class": "mono", "placeholder": "#2563c9", "spellcheck": "false"}),
            "logo": forms.HiddenInput,
        }
        help_texts = {
            "accent": _("For links and buttons. It is made darker or lighter where it would be hard to read."),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        name = self.fields["name"]
        name.widget.attrs["placeholder"] = settings.PORTAL_SITE_NAME
        name.help_text = _("Shown on every page and in e-mails. If it is empty, the setting PORTAL_SITE_NAME is used.")
        if settings.PORTAL_LOGO:
            self.fields["upload"].help_text = _(
                "A PNG, JPEG, WebP or SVG file of at most 512 KiB. It takes the place of the setting PORTAL_LOGO."
            )

    def clean_logo(self) -> str:
        name: str = self.cleaned_data["logo"]
        if name and not Logo.objects.filter(name=name).exists():
            raise ValidationError(_("The uploaded logo is no longer there. Choose the file again."))
        return name

    def clean_upload(self) -> str:
        upload = self.cleaned_data["upload"]
        return logos.keep(upload.read(logos.MAX_BYTES + 1)) if upload else ""

    def clean(self) -> dict[str, Any]:
        """No browser sends a file twice, so after a preview or a refusal the form carries the logo's name instead."""
        cleaned = super().clean()
        if cleaned.get("upload") or cleaned.get("removes_logo"):
            self.errors.pop("logo", None)
            cleaned["logo"] = cleaned.get("upload", "")
            self.data = self.data.copy()  # type: ignore[attr-defined]
            self.data["logo"], self.data["removes_logo"] = cleaned["logo"], ""
        return cleaned


class TextsForm(RowForm):
    class Meta:
        model = Site
        fields = ["instructions", "acknowledgement"]
        widgets = {"acknowledgement": forms.Textarea({"rows": 4})}


class TermsForm(RowForm):
    class Meta:
        model = Site
        fields = ["usage_policy", "account_days"]
        widgets = {"usage_policy": forms.Textarea({"rows": 16})}
        help_texts = {"account_days": _("It sets a new account's expiry date. Leave it empty for no expiry.")}


class RulesForm(RowForm):
    class Meta:
        model = Site
        fields = ["remind_days", "escalate_days", "staff_decide_too"]
