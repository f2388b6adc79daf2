from datetime import date
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import User

MAX_YEARS = 50


def is_id(text: str) -> bool:
    """A longer number overflows the database's integers."""
    return text.isdecimal() and len(text) <= 18


class LastDayField(forms.DateField):
    def __init__(self, **kwargs: Any) -> None:
        defaults: dict[str, Any] = {"label": _("Last day"), "required": False, "help_text": _("Empty is no end.")}
        super().__init__(widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"), **defaults | kwargs)

    def validate(self, value: date | None) -> None:
        super().validate(value)
        if value and not 0 <= (value - timezone.localdate()).days <= 366 * MAX_YEARS:
            raise ValidationError(_("Give today or a later day, within 50 years."))


class SupervisorField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def __init__(self, **kwargs: Any) -> None:
        defaults: dict[str, Any] = {"label": _("Supervising professor"), "empty_label": _("Choose…")}
        super().__init__(User.objects.supervisors(), **defaults | kwargs)

    def label_from_instance(self, obj: User) -> str:
        return f"{obj} ({obj.affiliation})" if obj.affiliation else str(obj)


class PeopleField(forms.CharField):
    """Typed, since a list of thousands is no help."""

    def __init__(self, **kwargs: Any) -> None:
        defaults: dict[str, Any] = {
            "help_text": _("Addresses or usernames, separated by commas or spaces."),
            "max_length": 20000,
        }
        super().__init__(**defaults | kwargs)

    def clean(self, value: Any) -> list[User]:
        names = super().clean(value).replace(",", " ").replace(";", " ").split()
        names = [name[:255] for name in names]  # No address is so long, and SQLite fails on a long pattern.
        active = User.objects.filter(is_active=True)
        found = {name: active.filter(Q(email__iexact=name) | Q(username__iexact=name)).first() for name in names}
        if unknown := [name for name, person in found.items() if not person]:
            raise ValidationError(_("Nobody here has this address or username: %s") % ", ".join(unknown[:10]))
        return list(dict.fromkeys(filter(None, found.values())))
