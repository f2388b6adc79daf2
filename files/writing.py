"""Changes a file's contents and nothing else.

1. The new contents are uploaded to a copy, which nobody can read who could not read the file.
2. One command, `write.sh`, checks the copy's hash, that the file is the one that the person agreed to replace, and
   that there is no sign of a program that is writing to it. Uploads end in the same command.
3. It writes the file in place, reads it back, and only then removes the copy.
"""

import hashlib
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from clusters.connections import LIVE_READ_SECONDS, request_shell, shell_of
from clusters.shell import ClusterError, Command, NotSent, ReplyLost, bash
from clusters.ssh import SshShell
from clusters.ssh.sftp import Cause, Files, Refused, open_files
from files import writers
from files.paths import RemotePath
from files.reading import require_regular

WRITE = Path(__file__).with_name("write.sh").read_text()
STAMP = 'stat -L -c %i-%s-%.9Y -- "$1" || echo none'
# sshd's internal SFTP ignores the person's umask. A folder made by their shell shows what it, or a default ACL, allows.
USUAL_MODE = 'mkdir -p -- "$1/$2" && { stat -c %a -- "$1/$2"; rmdir -- "$1/$2"; }'
SLOWEST_BYTES_PER_SECOND = 5 * 1024 * 1024

# A stamp tells one state of a file from the next. In its place a caller may agree to replace these.
NOTHING, ANYTHING = "none", "any"
EXISTS, CHANGED, IN_USE, MAY_BE_IN_USE = "exists", "changed", "in-use", "may-be-in-use"
# Added to a stamp, it says that nothing is writing to that file.
UNUSED = ":unused"


class Outcome(StrEnum):
    WRITTEN = "written"
    EXISTS = EXISTS
    CHANGED = CHANGED
    IN_USE = IN_USE
    MAY_BE_IN_USE = MAY_BE_IN_USE
    GROWING = "growing"
    LOCKED = "locked"
    DAMAGED = "damaged"
    """The copy is not what was sent."""
    NO_ROOM = "no-room"
    REFUSED = "refused"
    FAILED = "failed"
    """The only one that leaves the file half written, and so keeps the copy."""


class NeedsAgreement(ValidationError):
    """Nothing was written. To agree is to ask again with the `stamp`."""

    def __init__(self, message: str, code: str, stamp: str) -> None:
        super().__init__(message, code)
        self.stamp = stamp


class Unconfirmed(ReplyLost):
    """Its text is for the person, and says where the copy is."""


def stamp_of(place: RemotePath) -> str:
    """SFTP's times are in whole seconds, which would miss a change."""
    with request_shell(place.login.cluster, shell_of(place.login)) as shell:
        return shell.run(Command(bash(STAMP, place.path), login_shell=False)).text.strip()


def exists_already(place: RemotePath) -> str:
    return _("%(path)s exists already.") % {"path": place}


def has_changed(place: RemotePath) -> str:
    return _("%(path)s has changed on the cluster meanwhile, so it was not replaced.") % {"path": place}


def script_for(place: RemotePath) -> str:
    """`write.sh`, for that file, or for files in that folder."""
    return writers.functions_for(place) + WRITE


def write(
    place: RemotePath, pieces: Iterable[bytes], agreed: str, *, start: bytes | None = None, new_mode: int = 0o666
) -> None:
    """`agreed` is the stamp of what may be replaced. Also makes the folders that lead to a new file.

    With `start`, only those first bytes of the file are replaced, and it may have grown since.
    """
    with request_shell(place.login.cluster, shell_of(place.login)) as shell:
        copy = Copy(shell, place)
        try:
            with place.explained(), open_files(shell, LIVE_READ_SECONDS) as files:
                if is_new := not files.find(place.path, follow=False):
                    if agreed not in (NOTHING, ANYTHING):
                        raise NeedsAgreement(has_changed(place), CHANGED, NOTHING)
                    copy.upload_as_new(files, pieces, new_mode)
                elif agreed == NOTHING:
                    raise ValidationError(exists_already(place), EXISTS)
                else:
                    _require_writable(files, place)
                    copy.upload_in_private(files, pieces)
        except Exception:
            copy.discard()
            raise
        if is_new or start is None:
            copy.put_in_place("new" if is_new else "whole", agreed)
        else:
            copy.put_in_place("start", agreed, str(len(start)), hashlib.sha256(start).hexdigest())


def make_folders(files: Files, place: RemotePath) -> None:
    missing = []
    while not (entry := files.find(place.path)):
        missing.append(place)
        place = place.parent
    if not entry.is_folder:
        raise ValidationError(_("%(path)s is not a folder.") % {"path": place})
    for folder in reversed(missing):
        try:
            files.make_folder(folder.path)
        except Refused:
            # Another upload may have just made it.
            if not ((made := files.find(folder.path)) and made.is_folder):
                raise


@dataclass
class Copy:
    shell: SshShell
    original: RemotePath
    place: RemotePath | None = None
    size: int = 0
    digest: str = ""

    def upload_as_new(self, files: Files, pieces: Iterable[bytes], mode: int) -> None:
        """It will be the file, so it takes its group, mode and ACL as any new file in that folder would."""
        folder = self.original.parent
        argv = bash(USUAL_MODE, folder.path, f".upload-{secrets.token_hex(6)}")
        usual = self.shell.run(Command(argv, login_shell=False)).text.strip()
        make_folders(files, folder)  # If the shell could not, this says why.
        self._upload(files, folder, pieces, mode & int(usual, 8) if re.fullmatch("[0-7]+", usual) else mode)

    def upload_in_private(self, files: Files, pieces: Iterable[bytes]) -> None:
        """Beside the file, where there is likely to be room. In the home, if that folder is not writable."""
        beside = (self.original / files.real_path(self.original.path)).parent
        try:
            self._upload(files, beside, pieces, 0o600)
        except Refused as refusal:
            if refusal.cause is not Cause.DENIED or self.size:
                raise
            own = self.original / self.original.home / ".cluster-portal"
            if not files.find(own.path):
                files.make_folder(own.path, 0o700)
            self._upload(files, own, pieces, 0o600)

    def discard(self) -> None:
        """By a command, which connects again if the connection is what broke."""
        if self.place:
            with suppress(ClusterError):
                self.shell.run(Command(["rm", "-f", "--", self.place.path], login_shell=False, seconds=3))

    def put_in_place(self, *how: str) -> None:
        assert self.place
        argv = bash(script_for(self.original), self.original.path, self.place.path, self.digest, *how)
        seconds = Command.seconds + self.size / SLOWEST_BYTES_PER_SECOND
        try:
            result = self.shell.run(Command(argv, login_shell=False, seconds=seconds))
        except NotSent:
            self.discard()
            raise
        except ClusterError as error:
            raise unconfirmed(self.original, self.place) from error
        word, _space, stamp = result.text.strip().partition(" ")
        outcome = Outcome(word or Outcome.FAILED)  # It says nothing if it is killed.
        if outcome is not Outcome.WRITTEN:
            raise refusal(outcome, self.original, self.place, stamp, result.message)

    def _upload(self, files: Files, folder: RemotePath, pieces: Iterable[bytes], mode: int) -> None:
        def counted() -> Iterator[bytes]:
            digest = hashlib.sha256()
            for piece in pieces:
                digest.update(piece)
                self.size += len(piece)
                yield piece
            self.digest = digest.hexdigest()

        self.place = folder / f".upload-{secrets.token_hex(6)}-{self.original.name[:50]}"
        files.create(self.place.path, counted(), mode)


def refusal(outcome: Outcome, place: RemotePath, copy: RemotePath, stamp: str, cause: str) -> ValidationError:
    if outcome is Outcome.EXISTS:
        return NeedsAgreement(exists_already(place), EXISTS, stamp)
    if outcome is Outcome.CHANGED:
        return NeedsAgreement(has_changed(place), CHANGED, stamp)
    words = {
        Outcome.IN_USE: _("A job or a program has %(path)s open for writing, so it was not changed."),
        Outcome.GROWING: _("%(path)s has grown meanwhile, so a job may be writing to it. It was not changed."),
        Outcome.MAY_BE_IN_USE: _(
            "%(path)s was last written while one of your jobs was running. "
            "That job may still have it open, so it was not changed."
        ),
        Outcome.LOCKED: _("Another program has locked %(path)s, so it was not changed. Try again in a moment."),
        Outcome.DAMAGED: _("What arrived is not what was sent, so %(path)s was not changed. Try again."),
        Outcome.NO_ROOM: _("The disk or your quota may be full, so %(path)s was not changed."),
        Outcome.REFUSED: _("The cluster refused to write %(path)s, so it was not changed."),
        Outcome.FAILED: _(
            "Writing %(path)s failed part of the way, so it may be damaged. The whole new version is in %(copy)s."
        ),
    }[outcome] % {"path": place, "copy": copy}
    if outcome in (Outcome.GROWING, Outcome.MAY_BE_IN_USE):
        return NeedsAgreement(words, MAY_BE_IN_USE, stamp + UNUSED)
    return ValidationError(f"{words} {cause}".strip(), outcome.value)


def unconfirmed(place: RemotePath, copy: RemotePath) -> Unconfirmed:
    words = _(
        "The cluster did not confirm that %(path)s was written, and may be writing it still. "
        "The whole new version stays in %(copy)s until it has been."
    )
    return Unconfirmed(words % {"path": place, "copy": copy})


def _require_writable(files: Files, place: RemotePath) -> None:
    """Before anything is uploaded in vain."""
    require_regular(place, files.describe(place.path))
    try:
        files.try_writing(place.path)
    except Refused as refusal:
        if refusal.cause is not Cause.OTHER:
            raise
        words = _("%(path)s cannot be written. It may be a program that is running, or on a read-only disk.")
        raise ValidationError(words % {"path": place}) from None
