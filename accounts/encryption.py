"""Secrets are kept in the database, where every process can reach them, but never in the clear."""

from cryptography.fernet import Fernet
from django.conf import settings


def cipher() -> Fernet:
    return Fernet(settings.PORTAL_ENCRYPTION_KEY)
