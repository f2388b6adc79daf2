from dataclasses import dataclass
from typing import Any

from django import template
from django.apps import apps
from django.core.exceptions import FieldDoesNotExist
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from accounts.audit.changes import EMPTY
from accounts.models import AuditEvent

register = template.Library()

ONE_LINE = 160


@dataclass(frozen=True)
class Change:
    label: str
    old: str
    new: str

    @property
    def is_long(self) -> bool:
        return len(self.old + self.new) > ONE_LINE


@register.filter
def changes_in_words(event: AuditEvent) -> list[Change]:
    return [Change(_label(event, name), _shown(old), _shown(new)) for name, (old, new) in event.changes.items()]


def _label(event: AuditEvent, name: str) -> str:
    try:
        field = apps.get_model(event.subject_id.partition(":")[0])._meta.get_field(name)
    except (LookupError, ValueError, FieldDoesNotExist):
        return name
    return str(capfirst(getattr(field, "verbose_name", name)))


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    if value in EMPTY:
        return "\N{EN DASH}"
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
