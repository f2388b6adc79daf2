"""Saves what was typed in the editor, over a file that others may have changed or added to meanwhile."""

from datetime import timedelta

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from clusters.connections import request_shell, shell_of
from clusters.schedulers.values import QUEUED_STATES
from files import line_ends
from files.paths import RemotePath
from files.previews.document import MAX_EDITED_BYTES, Document, read_document
from files.writing import CHANGED, NeedsAgreement, Outcome, stamp_of, write
from jobs.models import Job

GROWN = "grown"
CLOCKS_DIFFER_BY = timedelta(seconds=5)


def save_text(place: RemotePath, text: str, version: str, *, agreed: str = "", for_unix: bool = False) -> str:
    """Says what it did. `version` is of the text that the person started from, and `agreed` answers NeedsAgreement."""
    stamp = stamp_of(place)
    with place.opened() as files:
        entry = files.find(place.path)
        present = read_document(files, place, entry, MAX_EDITED_BYTES) if entry else None
    start = present.start_as_of(version) if present else None
    data = _encoded(text, start, present, for_unix=for_unix)
    # A second click on Save finds its own text there.
    if data == start or (present and present.is_whole and data == present.start):
        return _("There was nothing new to save.")

    has_grown = bool(present and start is not None and present.entry.size > len(start))
    if start is None and not agreed:
        raise NeedsAgreement(_("The file has changed on the cluster since you opened it."), CHANGED, stamp)
    if start is not None and has_grown and len(data) != len(start) and not agreed:
        words = _("The file has grown since you opened it, so a job may be writing to it. What was added will be kept.")
        raise NeedsAgreement(words, GROWN, stamp)

    is_longer = start is not None and len(data) > len(start)
    may_be_open = has_grown or bool(present and _was_written_during_a_job(place, present))
    spare = _spare_for(place) if is_longer and may_be_open else None
    with request_shell(place.login.cluster, shell_of(place.login)) as shell:
        outcome = write(shell, place, [data], agreed or stamp, start=start, spare=spare)
    if outcome is Outcome.PADDED:
        return _("Saved. The file is still growing, so a blank line fills the room of what you removed.")
    said = _("Saved, and what was added to the file meanwhile is kept.") if has_grown else _("Saved.")
    if spare:
        words = _("A running job could write over the end of this file, so a copy is in %(path)s.")
        return f"{said} {words % {'path': spare}}"
    return said


def _was_written_during_a_job(place: RemotePath, present: Document) -> bool:
    begun_before = present.entry.changed_at + CLOCKS_DIFFER_BY
    return Job.objects.filter(login=place.login, state__in=QUEUED_STATES, started_at__lte=begun_before).exists()


def _spare_for(place: RemotePath) -> RemotePath:
    """A program that writes with > and not >> goes on at its old position, which is now before the file's end."""
    return place / place.home / ".cluster-portal/saved" / f"{timezone.now():%Y%m%d-%H%M%S}-{place.name[-50:]}"


def _encoded(text: str, start: bytes | None, present: Document | None, *, for_unix: bool) -> bytes:
    original = start if start is not None else present.start if present else b""
    text = line_ends.for_unix(text) if for_unix else line_ends.as_in(original.decode(errors="replace"), text)
    if len(data := text.encode()) > MAX_EDITED_BYTES:
        raise ValidationError(_("Text of more than 1 MiB cannot be saved here. Upload it as a file."))
    return data
