"""Secrets are kept in the database, where every process can reach them, but never in the clear."""

from cryptography.fernet import Fernet, MultiFernet
from django.conf import settings
from django.db import models


class EncryptedField(models.TextField):  # type: ignore[type-arg]
    """Holds what `cipher` has encrypted. Rotating the key finds the secrets by this type."""


def cipher() -> MultiFernet:
    """It encrypts with the first key, and decrypts with any."""
    return MultiFernet([Fernet(key) for key in settings.PORTAL_ENCRYPTION_KEY.replace(",", " ").split()])
