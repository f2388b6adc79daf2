"""Form fields for the keys whose values are lists and tables."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

from django import forms
from django.utils.text import normalize_newlines

MOST_ROWS = 200
EMPTY_ROWS = 2


class TextField(forms.CharField):
    """Its line ends are Unix's, as in a site file."""

    def __init__(self, *, rows: int = 3, **options: Any) -> None:
        super().__init__(required=False, widget=forms.Textarea({"rows": rows}), **options)

    def to_python(self, value: Any) -> str:
        return normalize_newlines(super().to_python(value) or "")


class LinesField(forms.CharField):
    """A list of texts, one on each line."""

    def __init__(self, **options: Any) -> None:
        widget = forms.Textarea({"rows": 2, "class": "mono", "spellcheck": "false"})
        super().__init__(required=False, widget=widget, **options)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]

    def has_changed(self, initial: Any, data: Any) -> bool:
        return (initial or []) != [line.strip() for line in (data or "").splitlines() if line.strip()]


class Rows:
    """A list of tables, as one plain field for each cell, with empty rows to fill in. An emptied row is dropped."""

    def __init__(
        self,
        key: str,
        title: object,
        help_text: object,
        columns: Mapping[str, forms.Field],
        needed: tuple[str, ...],
        *,
        to_rows: Callable[[Any], list[dict[str, Any]]] = list,
        from_rows: Callable[[list[dict[str, Any]]], Any] = list,
    ) -> None:
        self.key, self.title, self.help_text, self.columns, self.needed = key, title, help_text, columns, needed
        self.to_rows, self.from_rows = to_rows, from_rows

    def add_to(self, form: forms.Form, stored: Any) -> None:
        rows = self.to_rows(stored)
        # Someone else may have shortened the list since this form was drawn.
        first = next(iter(self.columns))
        sent = sum(self._name(number, first) in form.data for number in range(MOST_ROWS)) if form.is_bound else 0
        for number in range(max(len(rows) + EMPTY_ROWS, sent)):
            for column, field in self.columns.items():
                cell = form.fields[self._name(number, column)] = deepcopy(field)
                cell.initial = rows[number].get(column) if number < len(rows) else None

    def cells_in(self, form: forms.Form) -> list[dict[str, forms.BoundField]]:
        count = sum(name.startswith(f"{self.key}-") for name in form.fields) // len(self.columns)
        return [{column: form[self._name(number, column)] for column in self.columns} for number in range(count)]

    def clean_in(self, form: forms.Form) -> Any:
        rows = []
        for cells in self.cells_in(form):
            values = {column: form.cleaned_data.get(cell.name) for column, cell in cells.items()}
            if not (row := {column: value for column, value in values.items() if value not in (None, "")}):
                continue
            for cell in (cells[column] for column in self.needed if column not in row):
                if cell.name not in form.errors:
                    form.add_error(cell.name, cell.field.error_messages["required"])
            if all(column in row for column in self.needed):
                rows.append(row)
        return self.from_rows(rows)

    def _name(self, number: int, column: str) -> str:
        return f"{self.key}-{number}-{column}"
