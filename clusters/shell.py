"""What a scheduler and a transport agree on: a command, its result, and the ways it can go wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    stdin: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    unset_prefixes: Sequence[str] = ()
    """Variables that start with one of these are dropped from what the login files set."""
    login_shell: bool = True
    """A login shell has the site's PATH and `module`, and takes tens of milliseconds to start."""
    interactive: bool = False
    """The login shell is the person's own, and also reads the files that it would in a terminal, such as .bashrc."""
    seconds: float = 30
    max_bytes: int = 128 * 1024 * 1024


@dataclass(frozen=True)
class Result:
    status: int
    stdout: bytes
    stderr: bytes
    noise: bytes = field(default=b"", compare=False)
    """What the login files printed first."""

    @property
    def text(self) -> str:
        return self.stdout.decode(errors="replace")

    @property
    def message(self) -> str:
        return self.stderr.decode(errors="replace").strip()


class Shell(Protocol):
    """Runs commands on a cluster as one Unix user."""

    def run(self, command: Command) -> Result: ...


class ClusterError(Exception):
    """The cluster gave no usable answer."""


class NotSent(ClusterError):
    """The command certainly did not run."""


class LoginEnded(NotSent):
    """The account's login files, or its shell, ended the session before it could take a command."""


class ReplyLost(ClusterError):
    """The command may have run, or may be running still."""


class CommandFailed(ClusterError):
    """The command ran, and failed or printed something unexpected."""


def bash(program: str, *arguments: str) -> list[str]:
    """A fixed bash program with its arguments, which it reads as $1, $2 and so on."""
    return ["bash", "-c", program, "bash", *arguments]
