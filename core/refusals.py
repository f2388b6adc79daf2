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
