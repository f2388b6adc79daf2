"""The portal's private keys, as they are stored."""

from cryptography.fernet import InvalidToken

from clusters.shell import NotSent
from clusters.ssh.keys import generate_private_key
from core.encryption import cipher


def new_encrypted_key() -> str:
    return encrypt(generate_private_key())


def encrypt(key: str) -> str:
    return cipher().encrypt(key.encode()).decode()


def decrypt(encrypted: str) -> str:
    try:
        return cipher().decrypt(encrypted).decode()
    except InvalidToken:
        raise NotSent("The portal's SSH keys were encrypted with another PORTAL_ENCRYPTION_KEY.") from None
