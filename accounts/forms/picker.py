"""Choosing people. The form sends usernames or addresses as text, which the page's script helps to find."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from accounts.people.finding import Among

SHOWN_UNKNOWN = 10
LONGEST_ADDRESS = 254


class Picker(forms.TextInput):
    template_name = "accounts/_picker.html"

    among = Among.ACTIVE
    takes_several = False

    def format_value(self, value: Any) -> str | None:
        text = value if isinstance(value, str) else ", ".join(person.username for person in _people_in(value))
        return text or None

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        return super().get_context(name, value, attrs) | {
            "among": self.among,
            "takes_several": self.takes_several,
            "names": {person.username: str(person) for person in _people_in(value)},
        }


class PickerField(forms.CharField):
    """`initial` is people, not ids. They stay valid here, even if they could no longer be chosen."""

    widget = Picker
    takes_several = False

    def __init__(self, *, among: Among = Among.ACTIVE, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.among = self.widget.among = among
        self.widget.takes_several = self.takes_several
        self.widget.attrs |= {"autocapitalize": "none", "spellcheck": "false"}
        self._bound: forms.BoundField | None = None

    def get_bound_field(self, form: forms.BaseForm, field_name: str) -> forms.BoundField:
        """Django tells `clean` nothing of the initial value."""
        self._bound = super().get_bound_field(form, field_name)
        return self._bound

    def has_changed(self, initial: Any, data: Any) -> bool:
        try:
            return not self.disabled and set(self._chosen(data)) != set(_people_in(initial))
        except ValidationError:
            return True

    def _chosen(self, value: Any) -> list[User]:
        if self.disabled:
            return _people_in(value)
        names = super().clean(value).replace(",", " ").replace(";", " ").split()
        found = self._find(names)
        if unknown := [name[:LONGEST_ADDRESS] for name in dict.fromkeys(names) if name.lower() not in found]:
            raise ValidationError(self._refusal() % ", ".join(unknown[:SHOWN_UNKNOWN]))
        if self.required and not names:
            raise ValidationError(self.error_messages["required"], code="required")
        return list(dict.fromkeys(found[name.lower()] for name in names))

    def _find(self, names: list[str]) -> dict[str, User]:
        wanted = {*names, *(name.lower() for name in names)}
        people = self.among.people.alias(lower_name=Lower("username"), lower_address=Lower("email"))
        valid = people.filter(Q(lower_name__in=wanted) | Q(lower_address__in=wanted))
        kept = _people_in(self._bound.initial) if self._bound is not None else []
        return {name.lower(): person for person in [*kept, *valid] for name in (person.username, person.email)}

    def _refusal(self) -> str:
        if self.among == Among.PROFESSORS:
            return str(_("No listed professor has this e-mail address or username: %s"))
        if self.among == Among.ACTIVE:
            return str(_("Nobody here with an active account has this e-mail address or username: %s"))
        return str(_("Nobody here has this e-mail address or username: %s"))


class PersonField(PickerField):
    """Gives a person, or None."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=LONGEST_ADDRESS, **kwargs)

    def clean(self, value: Any) -> User | None:
        people = self._chosen(value)
        if len(people) > 1:
            raise ValidationError(_("Name one person."))
        return people[0] if people else None


class PeopleField(PickerField):
    """Gives a list of people."""

    takes_several = True

    def __init__(self, **kwargs: Any) -> None:
        kwargs.setdefault("help_text", _("Search, or paste e-mail addresses or usernames."))
        super().__init__(max_length=20000, **kwargs)

    def clean(self, value: Any) -> list[User]:
        return self._chosen(value)


class ProfessorField(PersonField):
    def __init__(self, **kwargs: Any) -> None:
        kwargs.setdefault("label", _("Supervising professor"))
        super().__init__(among=Among.PROFESSORS, **kwargs)


def _people_in(value: Any) -> list[User]:
    if isinstance(value, User):
        return [value]
    is_list = isinstance(value, Iterable) and not isinstance(value, str)
    return list(value) if is_list else []
