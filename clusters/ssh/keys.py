"""The keys and certificates with which the portal logs in."""

import base64
import hashlib
import io
import re
import secrets
import time
from dataclasses import dataclass, field

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

# Also how far a certificate is backdated, for a cluster whose clock is behind.
CERTIFICATE_SECONDS = 300
PERMIT_PTY = "permit-pty"
PERMIT_FORWARDING = "permit-port-forwarding"


def generate_private_key() -> str:
    return _serialize(Ed25519PrivateKey.generate())


def public_key_of(private_key: str) -> str:
    public_key = _load(private_key).public_key()
    return public_key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).decode()


def fingerprint_of(key: str) -> str:
    digest = hashlib.sha256(base64.b64decode(key.split()[1])).digest()
    return f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}"


def read_host_key(line: str) -> str:
    """As "TYPE BASE64", from a line of ssh-keyscan's output or of a .pub file. A fingerprint stays as it is."""
    if fingerprint := re.search(r"SHA256:[A-Za-z0-9+/]{43}(?![\w+/])", line):
        return fingerprint[0]
    match = re.search(r"(?:ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp\d+)\s+\S+", line)
    try:
        key = " ".join(match[0].split()) if match else ""
        serialization.load_ssh_public_key(key.encode())
    except (ValueError, UnsupportedAlgorithm, NotImplementedError):
        raise ValueError(
            "expected a whole public key, as in /etc/ssh/ssh_host_ed25519_key.pub, or its SHA256 fingerprint"
        ) from None
    return key


@dataclass(frozen=True)
class KeyCredential:
    private_key: str = field(repr=False)
    certificate: str = ""

    def for_login(self, user: str) -> paramiko.PKey:
        key = paramiko.Ed25519Key.from_private_key(io.StringIO(self.private_key))
        if self.certificate:
            key.load_certificate(self.certificate)
        return key

    def issued_to(self, user: str, *extensions: str) -> "KeyCredential":
        """What a key allows is up to its line in authorized_keys."""
        return self


@dataclass(frozen=True)
class CertificateCredential:
    """A new key for each connection, certified for one user and a few minutes."""

    ca_key: str = field(repr=False)

    def for_login(self, user: str) -> paramiko.PKey:
        return self.issued_to(user).for_login(user)

    def issued_to(self, user: str, *extensions: str) -> KeyCredential:
        """Without extensions, the certificate allows neither a terminal nor forwarding."""
        key, now = Ed25519PrivateKey.generate(), int(time.time())
        builder = (
            serialization.SSHCertificateBuilder()
            .public_key(key.public_key())
            .type(serialization.SSHCertificateType.USER)
            .serial(secrets.randbits(63))
            .key_id(f"cluster-portal:{user}".encode())
            .valid_principals([user.encode()])
            .valid_after(now - CERTIFICATE_SECONDS)
            .valid_before(now + CERTIFICATE_SECONDS)
        )
        for extension in extensions:
            builder = builder.add_extension(extension.encode(), b"")
        return KeyCredential(_serialize(key), builder.sign(_load(self.ca_key)).public_bytes().decode())


Credential = KeyCredential | CertificateCredential


def _serialize(key: Ed25519PrivateKey) -> str:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    ).decode()


def _load(private_key: str) -> Ed25519PrivateKey:
    key = serialization.load_ssh_private_key(private_key.encode(), password=None)
    assert isinstance(key, Ed25519PrivateKey)
    return key
