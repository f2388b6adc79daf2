from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _


class AccessRequestForm(forms.Form):
    reason = forms.CharField(
        label=_("Why do you need it?"),
        max_length=2000,
        widget=forms.Textarea({"rows": 3}),
        help_text=_("The project's coordinators will read this."),
    )


class DecisionForm(forms.Form):
    """The decision is the button that was pressed."""

    decision = forms.ChoiceField(choices=[(name, name) for name in ("approve", "decline", "revoke", "withdraw")])
    reason = forms.CharField(label=_("Reason"), required=False, max_length=2000, widget=forms.Textarea({"rows": 2}))

    def clean(self) -> dict[str, Any] | None:
        if self.cleaned_data.get("decision") in ("decline", "revoke") and self.cleaned_data.get("reason") == "":
            self.add_error("reason", _("Give a reason. It is sent to the person concerned."))
        return super().clean()
