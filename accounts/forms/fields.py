from datetime import date
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import User

MAX_YEARS = 50


def is_id(text: str) -> bool:
    """A longer number overflows the database's integers."""
    return text.isdecimal() and len(text) <= 18


class LastDayField(forms.DateField):
    def __init__(self, **kwargs: Any) -> None:
        defaults: dict[str, Any] = {
            "label": _("Expiry date"),
            "required": False,
            "help_text": _("Access lasts through this date. Leave it empty for no expiry."),
        }
        super().__init__(widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"), **defaults | kwargs)

    def validate(self, value: date | None) -> None:
        super().validate(value)
        if value and not 0 <= (value - timezone.localdate()).days <= 366 * MAX_YEARS:
            raise ValidationError(_("Enter today or a later date, within 50 years."))


class SupervisorField(forms.ModelChoiceField):  # type: ignore[type-arg]
    """For the public form. A stranger may not search people, so it lists the professors."""

    def __init__(self, **kwargs: Any) -> None:
        defaults: dict[str, Any] = {"label": _("Supervising professor"), "empty_label": _("Choose…")}
        super().__init__(User.objects.supervisors(), **defaults | kwargs)

    def label_from_instance(self, obj: User) -> str:
        return f"{obj} ({obj.affiliation})" if obj.affiliation else str(obj)
