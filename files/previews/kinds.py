"""Which preview a file has."""

from collections.abc import Callable
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext as _

from clusters.connections import ConcurrencyLimit
from clusters.shell import NotSent
from clusters.ssh.sftp import Entry
from files.paths import RemotePath
from files.previews import rendering, tables
from files.previews.document import MAX_PICTURE_BYTES, PICTURES
from files.reading import require_regular

MIB = 1024 * 1024
# Each may take half a gigabyte, and seconds of a processor.
_interpreting = ConcurrencyLimit(2, patience=10)


@dataclass(frozen=True)
class Kind:
    template: str
    max_bytes: int
    interpret: Callable[[RemotePath, bytes], object] | None = None
    """Without it, the browser fetches the file."""
    is_text: bool = False
    is_read_in_part: bool = False

    def preview(self, place: RemotePath, entry: Entry) -> object:
        """Raises ValidationError, with the reason why there is none."""
        require_regular(place, entry)
        if entry.size > self.max_bytes and not self.is_read_in_part:
            words = _("A file of this kind is previewed only up to %(size)s. Download it to open it.")
            raise ValidationError(words % {"size": filesizeformat(self.max_bytes)})
        if not self.interpret:
            return None
        with place.opened() as files:
            data = b"".join(files.read(place.path, min(entry.size, self.max_bytes)))
        try:
            with _interpreting.take(place.login.cluster, place.login.name):
                return self.interpret(place, data)
        except NotSent:
            raise ValidationError(_("Other previews are being prepared. Try again in a moment.")) from None


def _tables_in(_place: RemotePath, data: bytes) -> dict[str, list[tables.Table]]:
    return {"tables": tables.read(data)}


TABLE = Kind("tables", tables.READ_BYTES, _tables_in, is_text=True, is_read_in_part=True)
WORKBOOK = Kind("tables", 8 * MIB, _tables_in)
MARKDOWN = Kind("blocks", MIB, rendering.render_markdown, is_text=True)
NOTEBOOK = Kind("blocks", 16 * MIB, rendering.render_notebook, is_text=True)
PICTURE = Kind("picture", MAX_PICTURE_BYTES)
DRAWING = Kind("picture", MAX_PICTURE_BYTES, is_text=True)
PDF = Kind("pdf", 64 * MIB)

BY_SUFFIX = {
    **dict.fromkeys(("csv", "tsv"), TABLE),
    **dict.fromkeys(("xlsx", "xlsm"), WORKBOOK),
    **dict.fromkeys(("md", "markdown"), MARKDOWN),
    **dict.fromkeys(PICTURES, PICTURE),
    "ipynb": NOTEBOOK,
    "svg": DRAWING,
    "pdf": PDF,
}


def kind_of(place: RemotePath) -> Kind | None:
    return BY_SUFFIX.get(place.suffix)
