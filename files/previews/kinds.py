"""Which preview a file has."""

from collections.abc import Callable
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext as _

from clusters.ssh.sftp import Entry
from files.paths import RemotePath
from files.previews import rendering, tables
from files.previews.document import MAX_PICTURE_BYTES, PICTURES
from files.reading import require_regular

MIB = 1024 * 1024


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
        self.require_fit(place, entry)
        return self.interpret(place, self.read(place, entry)) if self.interpret else None

    def require_fit(self, place: RemotePath, entry: Entry) -> None:
        require_regular(place, entry)
        if entry.size > self.max_bytes and not self.is_read_in_part:
            words = _("A file of this kind is previewed only up to %(size)s. Download it to open it.")
            raise ValidationError(words % {"size": filesizeformat(self.max_bytes)})

    def read(self, place: RemotePath, entry: Entry) -> bytes:
        with place.opened() as files:
            return b"".join(files.read(place.path, min(entry.size, self.max_bytes)))


TABLE = Kind("tables", tables.READ_BYTES, lambda _place, data: tables.read(data), is_text=True, is_read_in_part=True)
WORKBOOK = Kind("tables", 8 * MIB, lambda _place, data: tables.read(data))
MARKDOWN = Kind("blocks", MIB, rendering.render_markdown, is_text=True)
NOTEBOOK = Kind("blocks", 16 * MIB, rendering.render_notebook, is_text=True)
PICTURE = Kind("picture", MAX_PICTURE_BYTES)
SVG = Kind("svg", 8 * MIB, is_text=True)
PDF = Kind("pdf", 64 * MIB)

BY_SUFFIX = {
    **dict.fromkeys(("csv", "tsv"), TABLE),
    **dict.fromkeys(("xlsx", "xlsm"), WORKBOOK),
    **dict.fromkeys(("md", "markdown"), MARKDOWN),
    **dict.fromkeys(PICTURES, PICTURE),
    "ipynb": NOTEBOOK,
    "svg": SVG,
    "pdf": PDF,
}


def kind_of(place: RemotePath) -> Kind | None:
    return BY_SUFFIX.get(place.suffix)
