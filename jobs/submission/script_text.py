"""The one way in for a script's text, whether typed, uploaded, opened on the cluster or sent by API."""

import posixpath
import re

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from core import lossless

MAX_BYTES = 1024 * 1024
DEFAULT_NAME = "job.sh"


def decode(data: bytes) -> str:
    """In any encoding, since the scheduler minds none: `encode` gives the same bytes back.

    A byte-order mark is kept, for `tidy` to remove and the caller to mention.
    """
    _check_size(len(data))
    return lossless.to_text(data)


def encode(script: str) -> bytes:
    return lossless.to_bytes(script)


def for_textarea(script: str) -> str:
    """A carriage return inside a line, as in sed 's/^M$//', would come back from the browser as a line break."""
    return re.sub(r"(?<!\r)\r++(?!\n)", lambda run: lossless.STAND_IN_FOR_CR * len(run[0]), script)


def tidy(script: str) -> str:
    """Without Windows line ends or a byte-order mark, both of which the scheduler refuses."""
    script = script.removeprefix("\ufeff")
    script = script.replace("\r\n", "\n") if "\n" in script else script.replace("\r", "\n")
    _check_size(len(encode(script)))
    if "\0" in script:
        raise ValidationError(_("This is a binary file, or text saved as UTF-16. A job script is plain UTF-8 text."))
    return script


def file_name(path: str) -> str:
    """A name for the script in its job's folder, where tickets and uploads have theirs."""
    name = re.sub(r"[\x00-\x1f]", "_", posixpath.basename(path)).encode()[-200:].decode(errors="ignore")
    return DEFAULT_NAME if re.fullmatch(r"\.*|claim-\d+|upload\.\d+", name) else name


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValidationError(_("A script may be at most 1 MiB. Keep data in files of its own."))
