"""Writes in a home only as its owner, so that a link planted there leads nowhere they could not already go."""

import os
import pwd
import signal
import tempfile
from pathlib import Path
from typing import Callable, List, Optional

from .system import Json, run

KEY_MARK = b" cluster-portal"
MAX_KEY_FILE_BYTES = 100000


def home_for(config: Json, name: str) -> Path:
    return Path(config.get("home_base", "/home"), name)


def make_home(account: pwd.struct_passwd) -> None:
    if not os.path.lexists(account.pw_dir):
        Path(account.pw_dir).mkdir(0o700)
        os.chown(account.pw_dir, account.pw_uid, account.pw_gid)
        if Path("/etc/skel").is_dir():
            _as_owner(account, "fill the home", lambda: run("cp", "-R", "/etc/skel/.", account.pw_dir))


def write_keys(account: pwd.struct_passwd, keys: List[str], *, may_add: bool) -> None:
    path = Path(account.pw_dir, ".ssh", "authorized_keys")
    _as_owner(account, f"write {path}", lambda: _replace_marked(path, keys, may_add=may_add))


def read_keys(account: pwd.struct_passwd) -> Optional[List[str]]:
    """Those that carry the portal's mark. None if the owner could not read the file, or it is too long."""
    path = Path(account.pw_dir, ".ssh", "authorized_keys")
    with tempfile.TemporaryFile(buffering=0) as copy:
        try:
            _as_owner(account, f"read {path}", lambda: copy.write(start_of(path)))
        except OSError:
            return None
        copy.seek(0)
        text = copy.read(MAX_KEY_FILE_BYTES)
    marked = [line[: -len(KEY_MARK)] for line in text.splitlines() if line.endswith(KEY_MARK)]
    return [line.decode("ascii", "ignore") for line in marked] if len(text) < MAX_KEY_FILE_BYTES else None


def start_of(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(MAX_KEY_FILE_BYTES)


def _replace_marked(path: Path, keys: List[str], *, may_add: bool) -> None:
    """Replace the lines that carry the portal's mark, and leave those added by hand."""
    if path.exists() and not path.is_file():
        raise OSError("not a regular file")
    before = path.read_bytes().splitlines() if path.exists() else []
    marked = [line for line in (key.encode() + KEY_MARK for key in keys) if may_add or line in before]
    after = [line for line in before if not line.endswith(KEY_MARK)] + marked
    if sorted(after) != sorted(before):
        path.parent.mkdir(exist_ok=True)
        draft = path.with_suffix(".new")
        draft.write_bytes(b"".join(line + b"\n" for line in after))
        draft.replace(path)


def _as_owner(account: pwd.struct_passwd, what: str, work: Callable[[], object]) -> None:
    child = os.fork()
    if child == 0:
        try:
            os.setgroups([])
            os.setgid(account.pw_gid)
            os.setuid(account.pw_uid)
            os.umask(0o077)
            signal.alarm(10)  # The owner could have planted a FIFO.
            work()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitpid(child, os.WUNTRACED)[1]
    if os.WIFSTOPPED(status):
        os.kill(child, signal.SIGKILL)
    if status:
        raise OSError(f"could not {what}")
