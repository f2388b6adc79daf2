"""What is at a place: a folder's entries, or a file's own."""

import itertools
from contextlib import closing
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from clusters.ssh.sftp import Entry, Files
from files.paths import RemotePath

MAX_ENTRIES = 5000


@dataclass(frozen=True)
class Row:
    entry: Entry
    name: str
    place: RemotePath


@dataclass(frozen=True)
class Listing:
    rows: list[Row]
    is_cut_short: bool


def look_at(place: RemotePath) -> Listing | Entry:
    with place.opened() as files:
        entry = files.describe(place.path)
        return _listing(files, place) if entry.is_folder else entry


def require_regular(place: RemotePath, entry: Entry) -> None:
    if not entry.is_file:
        raise ValidationError(
            _("%(path)s is not a regular file. It may be a pipe, a device or a folder.") % {"path": place}
        )


def _listing(files: Files, place: RemotePath) -> Listing:
    with closing(files.entries(place.path)) as source:
        entries = list(itertools.islice(source, MAX_ENTRIES + 1))
    rows = []
    for entry in sorted(entries[:MAX_ENTRIES], key=lambda entry: (not entry.is_folder, entry.name.casefold())):
        rows.append(Row(entry, entry.name, place / entry.name))
    return Listing(rows, len(entries) > MAX_ENTRIES)
