"""Applies what has changed in the file, and keeps what has been changed in the portal.

Each key has three values: the file's, the stored one, and the file's at the last load. Where the file still says
what it said then, a stored value that differs is a later decision, and stays.
"""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from django.db import models

from accounts.audit.changes import difference, stored_values
from accounts.models import AuditEvent, User
from accounts.models.audit import Changes, id_of, name_of
from portal.models import LoadedValues
from portal.site_file import history
from portal.site_file.tables import Table, save

SHOWN_CHARACTERS = 70


class Load:
    """One loading of a file. With `overrule`, the file wins everywhere."""

    def __init__(self, *, overrule: bool = False) -> None:
        self.overrule = overrule
        self.changed: list[str] = []
        self.kept: list[str] = []

    def merge(
        self,
        where: str,
        row: models.Model,
        table: Table,
        store: Callable[[], None] | None = None,
        *,
        fixed: Collection[str] = (),
    ) -> Changes:
        """Saves the table's values in the row, less those decided since. Not even `overrule` changes the `fixed`."""
        wanted = {key: value.strip() if isinstance(value, str) else value for key, value in table.items()}
        before, last = stored_values(row, wanted), last_loaded(row)

        def is_kept(key: str) -> bool:
            if key in fixed:
                return True
            if self.overrule or before[key] == wanted[key]:
                return False
            return last[key] == wanted[key] if key in last else history.was_decided(row, key, before[key], wanted[key])

        kept = list(filter(is_kept, before))
        if row._state.adding and row.pk is not None:  # Settings that were never saved: their defaults were in force.
            before = {key: getattr(row, key) for key in wanted}
        save(where, row, {key: value for key, value in wanted.items() if key not in kept}, store)
        for key in kept:
            self._note_kept(row, key, before[key], wanted[key])
        _remember(row, wanted)
        changes = difference(before, stored_values(row, wanted))
        self.record(row, changes)
        return changes

    def merge_list(
        self,
        row: models.Model,
        key: str,
        stored: Mapping[str, Any],
        wanted: Mapping[str, Any],
        was_decided: Callable[[str], bool],
        labels: Mapping[str, str] | None = None,
    ) -> dict[str, Any]:
        """Gives the entries that the list is to have. Each is merged by itself, as a key is."""
        last, merged = last_loaded(row).get(key), dict(wanted)
        for name in [] if self.overrule else {**stored, **wanted}:
            if stored.get(name) == wanted.get(name):
                continue
            if was_decided(name) if last is None else last.get(name) == wanted.get(name):
                label = labels[name] if labels else name
                self._note_kept(row, f"{key}.{label}", stored.get(name), wanted.get(name))
                merged[name] = stored.get(name)
        _remember(row, {key: wanted})
        return {name: value for name, value in merged.items() if value is not None}

    def record(self, row: models.Model, changes: Changes, people: Iterable[User] = ()) -> None:
        if changes:
            AuditEvent.record(None, AuditEvent.Action.SITE_LOADED, row, changes=changes, people=people)
        for key, (old, new) in changes.items():
            self.changed.append(f"{_title(row)}, {key}: {_shown(old)} -> {_shown(new)}")

    def _note_kept(self, row: models.Model, key: str, stored: Any, wanted: Any) -> None:
        self.kept.append(f"{_title(row)}, {key}: the portal has {_shown(stored)}, and the file has {_shown(wanted)}")


def last_loaded(row: models.Model) -> dict[str, Any]:
    return LoadedValues.objects.filter(pk=id_of(row)).values_list("values", flat=True).first() or {}


def loaded_as(model: type[models.Model], key: str) -> dict[str, str]:
    """For each row's id, the value that a file last gave its `key`. It finds a row that has been renamed since."""
    rows = LoadedValues.objects.filter(pk__startswith=f"{model._meta.label_lower}:")
    return {row.pk.partition(":")[2]: row.values[key] for row in rows if key in row.values}


def _remember(row: models.Model, values: Table) -> None:
    LoadedValues(pk=id_of(row), values=last_loaded(row) | dict(values)).save()


def _title(row: models.Model) -> str:
    kind, name = str(row._meta.verbose_name), name_of(row)
    return kind if name == kind else f"{kind} {name}"


def _shown(value: Any) -> str:
    """On one line. The audit log has the whole of it."""
    text = "nothing" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}..."
