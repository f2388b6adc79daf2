"""Saves what was typed in the editor, over a file that others may have changed or added to meanwhile.

A file that may have a writer is never shortened or shifted. Shortening drops the line that comes at that moment, and a
program that opened it with > goes on at its old position, over whatever has been moved there.
"""

import posixpath
from collections.abc import Collection

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from clusters.connections import request_shell, shell_of
from files import line_ends, writers
from files.paths import RemotePath
from files.previews.document import MAX_EDITED_BYTES, Document, read_document
from files.writing import CHANGED, NeedsAgreement, Outcome, stamp_of, write

IN_USE, MAY_BE_IN_USE = "in-use", "may-be-in-use"


def save_text(
    place: RemotePath,
    text: str,
    version: str,
    *,
    agreed: str = "",
    unused: str = "",
    for_unix: bool = False,
    own_stamps: Collection[str] = (),
) -> tuple[str, str]:
    """Says what it did, and gives the file's new stamp if no program may be writing to it.

    `version` is of the text that the person started from, and `own_stamps` are what earlier saves gave.
    The stamp of a NeedsAgreement comes back as `agreed` to overwrite, or as `unused` if nothing writes to the file.
    """
    stamp, present = stamp_of(place), _present(place)
    start = present.start_as_of(version) if present else None
    data = _encoded(text, start, present, for_unix=for_unix)
    # A second click on Save finds its own text there.
    if data == start or (present and present.is_whole and data == present.start):
        return _("There was nothing new to save."), ""

    has_grown = bool(present and start is not None and present.entry.size > len(start))
    keeps_length = start is not None and len(data) == len(start)
    if present and not keeps_length and writers.is_open_for_writing(place):
        raise ValidationError(_("A job or a program has this file open for writing, so it was not changed."), IN_USE)
    if start is None and not agreed:
        raise NeedsAgreement(_("The file has changed on the cluster since you opened it."), CHANGED, stamp)
    is_suspect = has_grown or bool(present and writers.may_be_a_jobs(place, present, stamp, own_stamps))
    if is_suspect and start is not None and not keeps_length and unused != stamp:
        raise NeedsAgreement(_why_suspect(has_grown=has_grown), MAY_BE_IN_USE, stamp)

    with request_shell(place.login.cluster, shell_of(place.login)) as shell:
        outcome = write(shell, place, [data], agreed if start is None else stamp, start=start)
    if outcome is Outcome.PADDED:
        return _("Saved. The file is still growing, so a blank line fills the room of what you removed."), ""
    said = _("Saved, and what was added to the file meanwhile is kept.") if has_grown else _("Saved.")
    return said, "" if is_suspect and keeps_length else stamp_of(place)


def save_copy(place: RemotePath, text: str, *, for_unix: bool = False) -> RemotePath:
    """Beside the file, and for its owner alone, since the file may be private."""
    stem, suffix = posixpath.splitext(place.name)
    copy = place.parent / f"{stem[:40]}.edited-{timezone.localtime():%Y%m%d-%H%M%S}{suffix[:10]}"
    data = _encoded(text, None, _present(place), for_unix=for_unix)
    with copy.opened() as files:
        files.create(copy.path, [data], 0o600)
    return copy


def _present(place: RemotePath) -> Document | None:
    with place.opened() as files:
        entry = files.find(place.path)
        return read_document(files, place, entry, MAX_EDITED_BYTES) if entry else None


def _why_suspect(*, has_grown: bool) -> str:
    if has_grown:
        return _("The file has grown since you opened it, so a job may be writing to it. It was not changed.")
    return _("The file was written while one of your jobs was running, which may have it open. It was not changed.")


def _encoded(text: str, start: bytes | None, present: Document | None, *, for_unix: bool) -> bytes:
    original = start if start is not None else present.start if present else b""
    text = line_ends.for_unix(text) if for_unix else line_ends.as_in(original.decode(errors="replace"), text)
    if len(data := text.encode()) > MAX_EDITED_BYTES:
        raise ValidationError(_("Text of more than 1 MiB cannot be saved here. Upload it as a file."))
    return data
