"""Uploading, making, renaming and deleting. Nothing is written over unless that was asked for."""

import stat
from contextlib import suppress

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from clusters.connections import request_shell, shell_of
from clusters.shell import Command, bash
from clusters.ssh.sftp import Files, Refused
from files.paths import RemotePath
from files.reading import require_regular
from files.writing import EXISTS, NOTHING, exists_already, make_folders, write

# One request for each file would take minutes. A link is removed, and never followed.
# The home may be reached through a link, so the folders above it are known by what they are, and not by name.
DELETE = """
above=~/.
until [ -L "$1" ] || [ "$above" -ef "$above/.." ]; do
  [ "$1" -ef "$above" ] && exit 3
  [ -d "$above" ] || break
  above+=/..
done
trap '' HUP PIPE
rm -rf --one-file-system -- "$1" 2>&1 | tail -n 3
[[ ! -e $1 && ! -L $1 ]]
"""
ABOVE_HOME = 3


def make_file(place: RemotePath) -> None:
    write(place, [], NOTHING)


def make_folder(place: RemotePath) -> None:
    """By their shell, since sshd's internal SFTP ignores their umask. If that fails, SFTP tells why."""
    with request_shell(place.login.cluster, shell_of(place.login)) as shell:
        argv = bash('mkdir -p -- "$2" && mkdir -- "$1"', place.path, place.parent.path)
        if shell.run(Command(argv, login_shell=False)).status == 0:
            return
    with place.opened() as files:
        _require_free(files, place)
        make_folders(files, place)


def set_executable(place: RemotePath, *, is_executable: bool) -> None:
    """For its owner, and for whoever else may read it."""
    with place.opened() as files:
        require_regular(place, entry := files.describe(place.path))
        mode = stat.S_IMODE(entry.mode)
        for_readers = stat.S_IXUSR | (mode & 0o044) >> 2
        with suppress(Refused):
            files.set_mode(place.path, mode | for_readers if is_executable else mode & ~0o111)
        # A disk that has no modes accepts the change, and ignores it.
        if files.describe(place.path).is_executable != is_executable:
            words = _("The mode of %(path)s did not change. Only its owner can change it, and not on every disk.")
            raise ValidationError(words % {"path": place})


def rename(place: RemotePath, new_place: RemotePath) -> None:
    with place.opened() as files:
        files.describe(place.path, follow=False)
        _require_free(files, new_place)
        try:
            files.rename(place.path, new_place.path)
        except Refused:
            _require_free(files, new_place)
            raise ValidationError(
                _("%(path)s cannot become %(new)s. Its folder must exist, be writable, and be on the same disk.")
                % {"path": place, "new": new_place}
            ) from None


def delete(place: RemotePath) -> None:
    """For good, while the caller waits. If it outlasts their patience, it goes on."""
    refusal = ValidationError(_("Your home directory, and the folders above it, cannot be deleted here."))
    if f"{place.home}/".startswith(place.path.rstrip("/") + "/"):
        raise refusal
    with place.opened() as files:
        files.describe(place.path, follow=False)
    with request_shell(place.login.cluster, shell_of(place.login)) as shell:
        result = shell.run(Command(bash(DELETE, place.path), login_shell=False))
    if result.status == ABOVE_HOME:
        raise refusal
    if result.status or result.text:
        raise ValidationError(_("Not all of it could be deleted: %(cause)s") % {"cause": result.text.strip() or place})


def _require_free(files: Files, place: RemotePath) -> None:
    if files.find(place.path, follow=False):
        raise ValidationError(exists_already(place), EXISTS)
