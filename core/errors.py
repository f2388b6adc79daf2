"""Services raise Django's PermissionDenied and ValidationError, and these."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _


class Conflict(Exception):
    """The request was sound, but things have moved on. The message is for the person who asked."""


class TooManyAttempts(Exception):
    """A rate limit was reached. The message is for the person who asked."""


class ProviderFailed(Exception):
    """A provider of single sign-on gave no usable answer. The message is for the log."""


class NotLinked(Exception):
    """The directory took someone's password, but no account here is linked to their entry."""


@contextmanager
def atomic_or_conflict() -> Iterator[None]:
    """For checking that a name is free and then taking it. On PostgreSQL two can pass the check together."""
    try:
        with transaction.atomic():
            yield
    except IntegrityError as error:
        raise Conflict(_("Someone took the same name or e-mail address at the same moment. Try again.")) from error
