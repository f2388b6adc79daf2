"""Reads a public key as people paste it."""

import base64
import re

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
from cryptography.hazmat.primitives.serialization import load_ssh_public_key
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

KEY_TYPE = re.compile(
    r"(?<![\w-])(?:sk-)?(?:ssh-(?:ed25519|rsa|dss)|ecdsa-sha2-nistp\d{3})(?:@openssh\.com)?(?=\s+AAAA)"
)
RFC_4716 = re.compile(r"BEGIN\sSSH2\sPUBLIC\sKEY(.*?)(?:END\sSSH2|\Z)", re.DOTALL)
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
    text = RFC_4716.sub(_as_one_line, text.replace("\u200b", ""))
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


def _as_one_line(block: re.Match[str]) -> str:
    """PuTTYgen's "Save public key" has no type before the key, but every key begins with the name of its own."""
    body = re.search(r"(?:^|\s)(AAAA[A-Za-z0-9+/=\s]{60,})", re.sub(r'Comment:\s*"[^"]*"', "", block[1]))
    key = "".join(body[1].split()) if body else ""
    start = base64.b64decode(key[:56]) if re.fullmatch(r"[^=]{56}", key[:56]) else bytes(4)
    return f" {start[4 : 4 + start[3]].decode(errors='replace')} {key} "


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
