from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import ValidationError
from django.forms import BaseForm


@contextmanager
def shown_in(form: BaseForm, field: str | None = None) -> Iterator[None]:
    """What a service finds wrong with the input goes into the form, which keeps what was typed."""
    try:
        yield
    except ValidationError as error:
        form.add_error(field, ValidationError(error.messages))


@contextmanager
def shown_by_field(form: BaseForm) -> Iterator[None]:
    """For a service that names the fields at fault, by the names that the form has."""
    try:
        yield
    except ValidationError as error:
        form.add_error(None, error)
