import re
import subprocess
from pathlib import Path
from typing import Any, Dict

ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C"}
EXISTING_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}"
TAG = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"

Json = Dict[str, Any]


class Refused(Exception):
    status = "refused"


class Taken(Refused):
    status = "taken"


def run(*argv: str, stdin: str = "", fine: int = 0) -> str:
    """`fine` is another exit status that is no failure."""
    words = [word.encode() for word in argv]  # Python 3.6 would use the locale's encoding, which may be ASCII.
    done = subprocess.run(
        words, input=stdin.encode(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=ENVIRONMENT, timeout=60
    )
    output = done.stdout.decode(errors="replace")
    if done.returncode not in (0, fine):
        raise OSError(f"{argv[0]} failed: {output.strip()}")
    return output


def checked(value: Any, pattern: str, what: str) -> str:
    if not isinstance(value, str) or not re.fullmatch(pattern, value):
        raise Refused(f"not a valid {what}")
    return value


def require_roots_own(*paths: Path) -> None:
    for path in paths:
        if path.stat().st_uid != 0 or path.stat().st_mode & 0o022:
            raise ValueError(f"{path} must belong to root and be writable by nobody else")


def exists(lookup: Any, name: object) -> bool:
    try:
        lookup(name)
    except KeyError:
        return False
    return True
