"""Replaces the key that encrypts the secrets in the database."""

from django.apps import apps
from django.conf import settings
from django.db import transaction

from accounts.encryption import cipher
from accounts.models import AuditEvent
from portal.data_dir import new_secret, write_private


def rotate_encryption_key() -> int:
    """The file has both keys until everything is under the new one, so stopping at any point loses nothing."""
    file, new = settings.PORTAL_DATA_DIR / "encryption.key", new_secret(32)
    settings.PORTAL_ENCRYPTION_KEY = f"{new},{settings.PORTAL_ENCRYPTION_KEY}"
    write_private(file, settings.PORTAL_ENCRYPTION_KEY)
    count = encrypt_again()
    write_private(file, new)
    return count


@transaction.atomic
def encrypt_again() -> int:
    """Every field whose name begins with encrypted_, under the first key."""
    count = 0
    for model in apps.get_models():
        table = model._default_manager
        for name in (field.name for field in model._meta.fields if field.name.startswith("encrypted_")):
            for pk, value in list(table.exclude(**{name: ""}).values_list("pk", name)):
                count += table.filter(pk=pk, **{name: value}).update(**{name: cipher().rotate(value).decode()})
    AuditEvent.record(None, AuditEvent.Action.KEY_ROTATED, "encryption")
    return count
