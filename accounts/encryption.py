"""Secrets are kept in the database, where every process can reach them, but never in the clear."""

from cryptography.fernet import Fernet, MultiFernet
from django.conf import settings


def cipher() -> MultiFernet:
    """It encrypts with the first key, and decrypts with any."""
    return MultiFernet([Fernet(key) for key in settings.PORTAL_ENCRYPTION_KEY.replace(",", " ").split()])
