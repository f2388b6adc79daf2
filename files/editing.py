"""Saves what was typed in the editor, over a file that others may have changed or added to meanwhile."""

import posixpath

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from files import line_ends
from files.paths import RemotePath
from files.previews.document import MAX_EDITED_BYTES, Document, read_document
from files.writing import CHANGED, NOTHING, NeedsAgreement, stamp_of, write


def save_text(place: RemotePath, text: str, version: str, *, agreed: str = "", for_unix: bool = False) -> str:
    """Says what it did. `version` is of the text that the person started from, and `agreed` a question's stamp."""
    stamp, present = stamp_of(place), _present(place)
    start = present.start_as_of(version) if present else None
    data = _encoded(text, start, present, for_unix=for_unix)
    # A second click on Save finds its own text there.
    if data == start or (present and present.is_whole and data == present.start):
        return _("There was nothing new to save.")
    if start is None and not agreed:
        raise NeedsAgreement(_("The file has changed on the cluster since you opened it."), CHANGED, stamp)

    write(place, [data], agreed or stamp, start=start)
    has_grown = present and start is not None and present.entry.size > len(start)
    return _("Saved, and what was added to the file meanwhile is kept.") if has_grown else _("Saved.")


def save_copy(place: RemotePath, text: str, *, for_unix: bool = False) -> RemotePath:
    """Beside the file, and for its owner alone, since the file may be private."""
    stem, suffix = posixpath.splitext(place.name)
    copy = place.parent / f"{stem[:40]}.edited-{timezone.localtime():%Y%m%d-%H%M%S}{suffix[:10]}"
    write(copy, [_encoded(text, None, _present(place), for_unix=for_unix)], NOTHING, new_mode=0o600)
    return copy


def _present(place: RemotePath) -> Document | None:
    with place.opened() as files:
        entry = files.find(place.path)
        return read_document(files, place, entry, MAX_EDITED_BYTES) if entry else None


def _encoded(text: str, start: bytes | None, present: Document | None, *, for_unix: bool) -> bytes:
    original = start if start is not None else present.start if present else b""
    text = line_ends.for_unix(text) if for_unix else line_ends.as_in(original.decode(errors="replace"), text)
    if len(data := text.encode()) > MAX_EDITED_BYTES:
        raise ValidationError(_("Text of more than 1 MiB cannot be saved here. Upload it as a file."))
    return data
