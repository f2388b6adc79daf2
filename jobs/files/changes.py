"""Saving, uploading, making, renaming and deleting. Nothing is written over unless that was asked for."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from django.core.exceptions import ValidationError
from django.http import UnreadablePostError
from django.utils.translation import gettext as _

from clusters.connections import live, shell_of
from clusters.shell import Command, bash
from clusters.ssh.sftp import WINDOW_BYTES, Files, Refused
from jobs.files.places import Place
from jobs.files.reading import MAX_EDITED_BYTES, read_document, require_regular

EXISTS = "exists"
CHANGED = "changed"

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
"""


def save_text(place: Place, text: str, version: str, *, regardless: bool = False) -> None:
    """With the line ends that the file has. `version` is of the text that the person started from."""
    with place.opened() as files:
        entry = files.find(place.path)
        present = read_document(files, place, entry) if entry else None
        if not (regardless or (present and present.can_edit and present.version == version)):
            raise ValidationError(_("The file has changed on the cluster since you opened it."), CHANGED)
        line_end = "\r\n" if present and b"\r\n" in present.start else "\n"
        data = text.replace("\r\n", "\n").replace("\n", line_end).encode()
        if len(data) > MAX_EDITED_BYTES:
            raise ValidationError(_("Text of more than 1 MiB cannot be saved here. Upload it as a file."))
        files.replace(place.path, [data])


def upload(place: Place, read: Callable[[int], bytes], size: int, *, replace: bool) -> None:
    """Also makes the folders that lead to it."""

    def pieces() -> Iterator[bytes]:
        left = size
        with suppress(UnreadablePostError):
            while left and (piece := read(min(left, WINDOW_BYTES))):
                left -= len(piece)
                yield piece
        if left:
            raise ValidationError(_("The upload of %(path)s broke off, so nothing was changed.") % {"path": place})

    with place.opened(is_transfer=True) as files:
        if not replace:
            _require_free(files, place)
        elif entry := files.find(place.path):
            require_regular(place, entry)
        _make_folders(files, place.parent)
        files.replace(place.path, pieces())


def check_free(place: Place) -> None:
    with place.opened() as files:
        _require_free(files, place)


def make_file(place: Place) -> None:
    with place.opened() as files:
        _require_free(files, place)
        _make_folders(files, place.parent)
        files.replace(place.path, [])


def make_folder(place: Place) -> None:
    with place.opened() as files:
        _require_free(files, place)
        _make_folders(files, place)


def rename(place: Place, new_place: Place) -> None:
    with place.opened() as files:
        files.describe(place.path, follow=False)
        _require_free(files, new_place)
        try:
            files.rename(place.path, new_place.path)
        except Refused:
            raise ValidationError(
                _("%(path)s cannot become %(new)s. Its folder must exist, be writable, and be on the same disk.")
                % {"path": place, "new": new_place}
            ) from None


def delete(place: Place) -> None:
    """If it outlasts the page's patience, it goes on."""
    refusal = ValidationError(_("Your home, and the folders above it, cannot be deleted here."))
    if f"{place.home}/".startswith(place.path.rstrip("/") + "/"):
        raise refusal
    with live(place.login.cluster, shell_of(place.login)) as shell:
        result = shell.run(Command(bash(DELETE, place.path), login_shell=False))
    if result.status:
        raise refusal
    if result.text:
        raise ValidationError(_("Not all of it could be deleted: %(cause)s") % {"cause": result.text.strip()})


def _require_free(files: Files, place: Place) -> None:
    if files.find(place.path, follow=False):
        raise ValidationError(_("%(path)s exists already.") % {"path": place}, EXISTS)


def _make_folders(files: Files, place: Place) -> None:
    missing = []
    while not (entry := files.find(place.path)):
        missing.append(place)
        place = place.parent
    if not entry.is_folder:
        raise ValidationError(_("%(path)s is not a folder.") % {"path": place})
    for folder in reversed(missing):
        files.make_folder(folder.path)
