from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.auth.credentials import USUAL, Credential
from accounts.forms.fields import LastDayField
from accounts.forms.picker import ProfessorField
from accounts.roster import MAX_BYTES


class EndForm(forms.Form):
    ends_on = LastDayField()


class SupervisorForm(forms.Form):
    supervisor = ProfessorField()


class SuspensionForm(forms.Form):
    reason = forms.CharField(
        label=_("Reason"), max_length=300, help_text=_("This is recorded in the audit log, and e-mailed to them.")
    )
    cancel_jobs = forms.BooleanField(label=_("Also cancel their jobs"), required=False)


class RevocationForm(forms.Form):
    prefix = "revoke"

    kinds = forms.MultipleChoiceField(
        label=_("What to revoke"), choices=Credential, initial=list(USUAL), widget=forms.CheckboxSelectMultiple
    )
    reason = forms.CharField(
        label=_("Why"), max_length=300, help_text=_("This is recorded in the audit log, and e-mailed to them.")
    )


class AddressForm(forms.Form):
    address = forms.EmailField(
        label=_("New e-mail address"),
        max_length=254,
        help_text=_("The old address is notified. Nothing changes until they confirm with a link sent to the new one."),
    )


class ClassForm(forms.Form):
    name = forms.CharField(label=_("Name of the class"), max_length=150)
    supervisor = ProfessorField()
    ends_on = LastDayField()
    file = forms.FileField(
        label=_("Roster"),
        required=False,
        help_text=_("CSV or xlsx, with a column of e-mail addresses. Up to 5,000 people."),
    )
    text = forms.CharField(
        label=_("Or paste a list"), required=False, strip=False, widget=forms.Textarea({"rows": 6, "class": "mono"})
    )

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if not (data.get("file") or data.get("text", "").strip() or self.errors.keys() & {"file", "text"}):
            self.add_error("file", _("Choose a file, or paste a list."))
        return data

    @property
    def content(self) -> bytes | str:
        file = self.cleaned_data["file"]
        content: bytes | str = file.read(MAX_BYTES + 1) if file else self.cleaned_data["text"]
        return content
