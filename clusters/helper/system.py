import re
import subprocess
from typing import Any, Dict

ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C"}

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


def exists(lookup: Any, name: str) -> bool:
    try:
        lookup(name)
    except KeyError:
        return False
    return True
