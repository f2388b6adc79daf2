"""Private keys are kept in the database, where every process can reach them, but never in the clear."""

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings

from clusters.shell import NotSent
from clusters.ssh.keys import generate_private_key


def new_encrypted_key() -> str:
    return encrypt(generate_private_key())


def encrypt(key: str) -> str:
    return Fernet(settings.PORTAL_ENCRYPTION_KEY).encrypt(key.encode()).decode()


def decrypt(encrypted: str) -> str:
    try:
        return Fernet(settings.PORTAL_ENCRYPTION_KEY).decrypt(encrypted).decode()
    except InvalidToken:
        raise NotSent("The portal's SSH keys were encrypted with another PORTAL_ENCRYPTION_KEY.") from None
