"""Reads a public key as people paste it."""

import re

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
from cryptography.hazmat.primitives.serialization import load_ssh_public_key
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

KEY_TYPE = re.compile(
    r"(?<![\w-])(?:sk-)?(?:ssh-(?:ed25519|rsa|dss)|ecdsa-sha2-nistp\d{3})(?:@openssh\.com)?(?=\s+AAAA)"
)
MIN_RSA_BITS = 2048


def is_private_key(text: str) -> bool:
    return "PRIVATE KEY" in text.upper() or "PuTTY-User-Key-File" in text


def read_public_key(text: str) -> str:
    """The key as "TYPE BASE64", with no comment and no options."""
    if is_private_key(text):
        raise ValidationError(
            _(
                "This is a private key, which must stay on your computer. It was not saved. "
                "Paste the public one, from the file whose name ends in .pub."
            )
        )
    if "BEGIN SSH2 PUBLIC KEY" in text:
        raise ValidationError(
            _("This key is in PuTTY's format. Copy the line that PuTTYgen shows for pasting into authorized_keys.")
        )
    found = list(KEY_TYPE.finditer(text))
    if len(found) > 1:
        raise ValidationError(_("This is more than one key. Paste one."))
    if not found:
        raise ValidationError(
            _("This is not an SSH public key. It is one line that starts with ssh-ed25519, ssh-rsa or ecdsa-sha2.")
        )
    if found[0][0] == "ssh-dss":
        raise _too_weak()
    # A terminal or a mail program may have wrapped the line, so join its pieces until they make a key.
    key = f"{found[0][0]} "
    for piece in text[found[0].end() :].split()[:64]:
        key += piece.rstrip("\"'\u201d\u2019")
        if _is_whole(key):
            return key
    raise ValidationError(_("This key is damaged or cut short. Copy the whole line again."))


def _is_whole(key: str) -> bool:
    if not re.fullmatch(r"\S+ [A-Za-z0-9+/]+={0,2}", key):
        return False
    try:
        loaded = load_ssh_public_key(key.encode())
    except (ValueError, UnsupportedAlgorithm, NotImplementedError):
        return False
    if isinstance(loaded, RSAPublicKey) and loaded.key_size < MIN_RSA_BITS:
        raise _too_weak()
    return True


def _too_weak() -> ValidationError:
    return ValidationError(_("This kind of key is too weak. Make a new one with: ssh-keygen -t ed25519"))
