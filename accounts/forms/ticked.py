from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.forms.fields import LastDayField


class TickedEndForm(forms.Form):
    """The date starts empty, so an empty one is a slip. Removing dates has a tick of its own."""

    ends_on = LastDayField(help_text="")
    no_end = forms.BooleanField(label=_("No expiry date"), required=False)

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if not self.errors and bool(data["ends_on"]) == data["no_end"]:
            self.add_error("ends_on", _("Either enter a date, or select “No expiry date”. Nothing was changed."))
        return data
