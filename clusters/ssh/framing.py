"""Turns a command into shell text, and cuts its output free of whatever the login files print.

This is the only place where a command is quoted.
"""

import re
import secrets
import shlex

from clusters.shell import Command, NotSent, ReplyLost, Result
from core import lossless


class Frame:
    """The command goes to bash's standard input as one line in braces: if it arrives cut short, none of it runs."""

    def __init__(self, command: Command) -> None:
        self.command = command
        self.mark = secrets.token_hex(12)

    def program(self) -> bytes:
        command = self.command
        assignments = [f"{name}={value}" for name, value in command.env.items()]
        call = " ".join(_quote(word) for word in ["env", *assignments, *command.argv])
        steps = [
            "set +eux",
            *(f"unset ${{!{prefix}@}}" for prefix in command.unset_prefixes),
            f"printf {self.mark}",
            f"printf {self.mark} >&2",
            f"printf %s {_quote(command.stdin)} | {call}",
            f"printf '{self.mark} %d {self.mark}' ${{PIPESTATUS[1]}}",
            f"printf {self.mark} >&2",
            "exit",
        ]
        return lossless.to_bytes("{ " + "; ".join(steps) + "; }\n")

    def result(self, stdout: bytes, stderr: bytes) -> Result:
        mark = self.mark.encode()
        out, err = stdout.split(mark), stderr.split(mark)
        if len(out) != 4 or not re.fullmatch(rb" \d{1,3} ", out[2]):
            # Before the first mark is what a login file or a forced command had to say.
            said = (out[0] + err[0]).decode(errors="replace").strip()[-300:] if len(out) == 1 else ""
            raise ReplyLost(f"The connection ended before the command did. {said}".strip())
        return Result(int(out[2]), out[1], err[1] if len(err) > 1 else stderr, out[0])


def _quote(word: str) -> str:
    if "\0" in word:
        raise NotSent("A command cannot hold a NUL character.")
    # shlex puts every newline inside single quotes: close them, add $'\n', and open them again.
    return shlex.quote(word).replace("\n", "'$'\\n''")
