"""A path on a cluster, and the words for what the cluster refuses to do with it."""

import posixpath
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from django.core.cache import cache
from django.core.exceptions import ValidationError
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from clusters.connections import files_of, request_shell, shell_of
from clusters.models import Login
from clusters.shell import Command, bash
from clusters.ssh.sftp import Cause, Files, Refused
from core import lossless
from jobs import folders

MAX_PATH_BYTES = 4000
MAX_NAME_BYTES = 255
HOME_SECONDS = 30


@dataclass(frozen=True)
class RemotePath:
    login: Login
    home: str
    path: str
    """Absolute, with no . or .. in it.

    A byte that is not UTF-8 is a stand-in of `core.lossless`. So a path can go as it is into an address, a form, JSON,
    the database, a command or SFTP. What a command prints of paths must be read with `lossless.to_text`.
    """

    @classmethod
    def typed(cls, login: Login, text: str) -> "RemotePath":
        check_typed(text)
        home = _home_of(login)
        return cls(login, home, home) / folders.normalise(text)

    def __truediv__(self, relative: str) -> "RemotePath":
        return replace(self, path="/" + posixpath.normpath(posixpath.join(self.path, relative)).lstrip("/"))

    def __str__(self) -> str:
        return folders.with_tilde(self.path, self.home)

    def named(self, typed: str) -> "RemotePath":
        """What a person typed in this folder: a name, or a path from here, from ~ or from /."""
        if typed.strip("/") in ("", "."):
            raise ValidationError(_("Give a name."))
        return self.reached_by(f"./{typed}" if typed == "~" else typed)

    def reached_by(self, typed: str) -> "RemotePath":
        """As `named`, but it may also be this folder, the home or the root."""
        check_typed(typed)
        return self / (self.home + typed[1:] if f"{typed}/".startswith("~/") else typed)

    @property
    def name(self) -> str:
        return posixpath.basename(self.path) or "/"

    @property
    def suffix(self) -> str:
        """In lower case, and without its dot."""
        return posixpath.splitext(self.name)[1][1:].lower()

    @property
    def parent(self) -> "RemotePath":
        return self / ".."

    @property
    def trail(self) -> list["RemotePath"]:
        """From the home, or from the root, down to this."""
        trail = [self]
        while trail[0].path not in (self.home, "/"):
            trail.insert(0, trail[0].parent)
        return trail

    @property
    def query(self) -> str:
        return "?" + urlencode({"cluster": self.login.cluster.slug, "path": str(self)})

    def get_absolute_url(self) -> str:
        return reverse("files") + self.query

    @property
    def rsync_commands(self) -> tuple[str, str]:
        """To this folder, and from it. -s keeps the remote shell from splitting the path."""
        options = self.login.ssh_options
        start = ["rsync", "-avs", "--progress", *(["-e", shlex.join(["ssh", *options])] if options else [])]
        remote = f"{self.login.ssh_address}:{self.path.rstrip('/')}"
        return shlex.join([*start, "my-folder", f"{remote}/"]), shlex.join([*start, remote, "."])

    @contextmanager
    def opened(self) -> Iterator[Files]:
        with self.explained(), files_of(self.login) as files:
            yield files

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Puts what SFTP refuses into words."""
        causes = {
            Cause.MISSING: _("%(path)s does not exist, or is a link that leads nowhere."),
            Cause.DENIED: _("You do not have permission for that in %(path)s."),
        }
        try:
            yield
        except Refused as refusal:
            other = _(
                "The cluster refused that in %(path)s. The disk or your quota may be full, or the disk read-only."
            )
            raise ValidationError(causes.get(refusal.cause, other) % {"path": self}, refusal.cause.name) from None


def _home_of(login: Login) -> str:
    """It is remembered, or one person's burst of transfers would have every web thread wait for the cluster."""
    shell = shell_of(login)
    key = f"home/{login.pk}/{shell.route.target.user}@{shell.route.target}"
    if home := cache.get(key):
        return str(home)
    with request_shell(login.cluster, shell) as shell:
        if not (home := cache.get(key)):  # Another thread may have asked while this one waited.
            home = lossless.to_text(shell.run(Command(bash('printf %s "$HOME"'), login_shell=False)).stdout)
            cache.set(key, home, HOME_SECONDS)
    return str(home)


def check_typed(text: str) -> None:
    if "\0" in text:
        raise ValidationError(_("A name cannot hold a NUL character."))
    if len(lossless.to_bytes(text)) > MAX_PATH_BYTES:
        raise ValidationError(_("That is too long. A path may have at most %(most)d bytes.") % {"most": MAX_PATH_BYTES})
    if any(len(lossless.to_bytes(name)) > MAX_NAME_BYTES for name in text.split("/")):
        raise ValidationError(_("That is too long. A name may have at most %(most)d bytes.") % {"most": MAX_NAME_BYTES})
