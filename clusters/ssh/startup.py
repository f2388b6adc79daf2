"""Gets from the person's own shell, through their login files, to a bash that reads the portal's command.

Login files may ask questions, which eat lines of input, or start another shell. So no command is sent until a
bash of the portal's has answered. If none does, it is certain that the command never ran.
"""

import secrets
from dataclasses import dataclass, field

# sshd hands its command to the user's own shell, which may be csh or fish: these lines mean the same in each.
PLAIN = "bash -s"
LOGIN = "bash -l -s"
# An interactive shell would save what it reads from its input in the person's history, but not what follows -c.
# Under any shell the site's profile for bash is read, since it gives a bash script its `module`.
INTERACTIVE = (
    "bash --norc -c 'case $SHELL in *bash) ;; *) . /etc/profile;; esac; "
    """exec -l "$SHELL" -i -c "exec bash --norc -s"'"""
)
ANSWER = "exec bash --norc -c 'printf %s%s {first} {second}; exec bash --norc -s'"
# A shell that a login file starts has no terminal, and so has passed over its own interactive files.
READ_INTERACTIVE_FILES = (
    """exec bash --norc -c 'case $0 in *zsh|*csh) exec "${0#-}" -i -c "$1";; esac; eval "$1"' "$0" """
)
# Each answers one question, as the Enter key would.
EMPTY_LINES = "\n" * 16


def launcher(*, login_shell: bool, interactive: bool = False) -> str:
    if not login_shell:
        return PLAIN
    return INTERACTIVE if interactive else LOGIN


@dataclass(frozen=True)
class Greeting:
    """Its mark is sent in two halves, so that a shell which only repeats its input does not seem to answer."""

    interactive: bool
    mark: str = field(default_factory=lambda: secrets.token_hex(12))

    def lines(self) -> bytes:
        answer = ANSWER.format(first=self.mark[:12], second=self.mark[12:])
        line = f'{READ_INTERACTIVE_FILES}"{answer}"' if self.interactive else answer
        return f"{EMPTY_LINES}{line}\n".encode()


def last_words(stdout: bytes, stderr: bytes) -> str:
    return (stdout + stderr).decode(errors="replace").strip()[-300:]
