"""The folder that holds an installation's state."""

import base64
import contextlib
import hashlib
import os
import secrets
import tempfile
from pathlib import Path


def write_private(path: Path, text: str, *, replace: bool = True) -> None:
    """Mode 600, and whole or not at all. Without `replace`, the first of several racing writers wins."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    with os.fdopen(descriptor, "w") as file:
        file.write(text)
    flush(draft)
    if replace:
        draft.replace(path)
    else:
        with contextlib.suppress(FileExistsError):
            path.hardlink_to(draft)
        draft.unlink()
    flush(path.parent)


def flush(path: Path) -> None:
    """To the disk. The database's commits survive a power cut, so its keys must."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def private_file(path: Path, first_content: str = "") -> Path:
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(path, first_content, replace=False)
    return path


def new_secret(size: int) -> str:
    """Of 32 bytes, it is a Fernet key."""
    return base64.urlsafe_b64encode(secrets.token_bytes(size)).decode()


def secret(path: Path, size: int) -> str:
    """Made on first use."""
    return private_file(path, new_secret(size)).read_text().strip()


def socket_folder(data_dir: Path) -> Path:
    """Not in the data directory itself, whose path may be longer than the 107 bytes a socket's can be."""
    digest = hashlib.sha256(os.fsencode(data_dir)).hexdigest()[:12]
    return Path(f"/tmp/cluster-portal-{os.geteuid()}-{digest}")


def redis_socket(data_dir: Path) -> Path:
    return socket_folder(data_dir) / "redis.sock"
