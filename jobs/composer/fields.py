"""The kinds of field that the composer's forms are made of."""

import re
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from jobs.composer.blocks.base import LineField


class TimeField(forms.CharField):
    """Gives seconds. "1:30" is refused: people mean hours and minutes by it, and Slurm minutes and seconds."""

    CLOCK = re.compile(r"(?:(\d{1,4})-)?(\d{1,5}):(\d\d):(\d\d)", re.ASCII)
    UNITS = re.compile(r"(?:(\d{1,4})d)?(?:(\d{1,5})h)?(?:(\d{1,7})(?:min|m|$))?(?:(\d{1,7})s)?", re.ASCII)

    def clean(self, value: Any) -> int | None:
        text = "".join(super().clean(value).lower().split())
        if not text:
            return None
        match = self.CLOCK.fullmatch(text) or self.UNITS.fullmatch(text)
        days, hours, minutes, seconds = (int(part or 0) for part in match.groups()) if match else (0, 0, 0, 0)
        if total := ((days * 24 + hours) * 60 + minutes) * 60 + seconds:
            return total
        raise ValidationError(_("Write a time such as 30m, 2h, 1d 12h or 01:30:00."))

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, int):
            return value
        parts = {"d": value // 86400, "h": value // 3600 % 24, "m": value // 60 % 60, "s": value % 60}
        return " ".join(f"{number}{unit}" for unit, number in parts.items() if number) or _("No limit")


class MemoryField(forms.CharField):
    """Gives MiB. A bare number is refused, since 16 would be 16 MB to the scheduler."""

    SIZE = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*([MGT])(?:i?B)?", re.IGNORECASE | re.ASCII)

    def clean(self, value: Any) -> int | None:
        if not (text := super().clean(value)):
            return None
        match = self.SIZE.fullmatch(text)
        if match and (mib := round(float(match[1]) * 1024 ** "MGT".index(match[2].upper()))):
            return int(mib)
        raise ValidationError(_("Write a size with its unit, such as 500M or 8G."))

    def prepare_value(self, value: Any) -> Any:
        return show_memory(value) if isinstance(value, int) else value


def show_memory(mib: int) -> str:
    return f"{mib}M" if mib % 1024 else f"{mib // 1024}G" if mib else str(_("All"))


def count(label: Any, help_text: Any = "") -> forms.IntegerField:
    return forms.IntegerField(label=label, required=False, min_value=0, max_value=10**6, help_text=help_text)


def line(label: Any, help_text: Any = "", **kwargs: Any) -> LineField:
    return LineField(label, required=False, help_text=help_text, **{"max_length": 1000} | kwargs)


def choice(label: Any, help_text: Any = "") -> forms.ChoiceField:
    message = _("“%(value)s” is not one that you may use here. Choose one from the list.")
    return forms.ChoiceField(
        label=label, required=False, help_text=help_text, error_messages={"invalid_choice": message}
    )
