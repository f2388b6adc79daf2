"""Replaces the key that encrypts the secrets in the database."""

from collections.abc import Iterator
from typing import Any

from cryptography.fernet import InvalidToken
from django.apps import apps
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from accounts.models import AuditEvent
from core.encryption import EncryptedField, cipher
from portal.data_dir import new_secret, write_private


def rotate_encryption_key() -> int:
    """The file has both keys until everything is under the new one, so stopping at any point loses nothing."""
    if not all(map(is_readable, (value for _row, _name, value in stored_secrets()))):
        raise InvalidToken
    file, new = settings.PORTAL_DATA_DIR / "encryption.key", new_secret(32)
    settings.PORTAL_ENCRYPTION_KEY = f"{new},{settings.PORTAL_ENCRYPTION_KEY}"
    write_private(file, settings.PORTAL_ENCRYPTION_KEY)
    count = encrypt_again()
    write_private(file, new)
    return count


@transaction.atomic
def encrypt_again() -> int:
    """Under the first key."""
    count = sum(row.update(**{name: cipher().rotate(value).decode()}) for row, name, value in stored_secrets())
    AuditEvent.record(None, AuditEvent.Action.KEY_ROTATED, "encryption")
    return count


def stored_secrets() -> Iterator[tuple[QuerySet[Any], str, str]]:
    """Of every EncryptedField: the row while it is unchanged, the name and the value."""
    for model in apps.get_models():
        table = model._default_manager
        for name in (field.name for field in model._meta.fields if isinstance(field, EncryptedField)):
            for pk, value in list(table.exclude(**{name: ""}).values_list("pk", name)):
                yield table.filter(pk=pk, **{name: value}), name, value


def is_readable(encrypted: str) -> bool:
    try:
        cipher().decrypt(encrypted)
    except InvalidToken:
        return False
    return True
