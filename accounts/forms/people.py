from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.auth.credentials import USUAL, Credential
from accounts.forms.fields import LastDayField
from accounts.forms.picker import ProfessorField
from accounts.roster import MAX_BYTES
from core.editing import EditedAlone


class PersonForm(forms.Form):
    name = forms.CharField(label=_("Full name"), max_length=150)
    username = forms.CharField(
        label=_("Username"),
        max_length=64,
        help_text=_("For signing in to the portal. A login on a cluster has a name of its own."),
        widget=forms.TextInput({"autocapitalize": "none", "spellcheck": "false"}),
    )
    affiliation = forms.CharField(label=_("Affiliation"), max_length=200, required=False)
    supervisor = ProfessorField(required=False)
    is_supervisor = forms.BooleanField(
        label=_("Professor"), required=False, help_text=_("Is listed on the public form, and decides requests.")
    )
    is_staff = forms.BooleanField(
        label=_("Administrator"),
        required=False,
        help_text=_("May change people, projects, clusters and the site, and decide any request."),
    )


class NewPersonForm(PersonForm):
    field_order = ["name", "email", "username", "affiliation", "supervisor", "ends_on"]

    email = forms.EmailField(
        label=_("E-mail"), max_length=254, help_text=_("They get a link there, with which they set their password.")
    )
    ends_on = LastDayField()


class PersonChangeForm(EditedAlone, PersonForm):
    supervisor = ProfessorField(
        required=False,
        help_text=_(
            "A change here corrects a mistake, so their past usage moves too. "
            "For a new supervisor from today on, choose Change supervisor on their page."
        ),
    )


class EndForm(EditedAlone, forms.Form):
    ends_on = LastDayField()


class SupervisorForm(forms.Form):
    supervisor = ProfessorField()


class HandoverForm(EditedAlone, SupervisorForm):
    pass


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
