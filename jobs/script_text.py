"""The one way in for a script's text, whether typed, uploaded, opened on the cluster or sent by API."""

import posixpath
import re

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

MAX_BYTES = 1024 * 1024
DEFAULT_NAME = "job.sh"


def decode(data: bytes) -> str:
    """A byte-order mark is kept, for `tidy` to remove and the caller to mention."""
    _check_size(len(data))
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        if b"\0" in data:
            raise _binary() from None
        line = data.count(b"\n", 0, error.start) + 1
        raise ValidationError(
            _("Line %(line)d is not UTF-8 text. Save the script as UTF-8.") % {"line": line}
        ) from None


def tidy(script: str) -> str:
    """Without Windows line ends or a byte-order mark, both of which the scheduler refuses."""
    script = script.removeprefix("\ufeff")
    script = script.replace("\r\n", "\n") if "\n" in script else script.replace("\r", "\n")
    _check_size(len(script.encode()))
    if "\0" in script:
        raise _binary()
    return script


def file_name(path: str) -> str:
    """A name for the script in its job's folder, where claims and uploads have theirs."""
    name = re.sub(r"[\x00-\x1f]", "_", posixpath.basename(path)).encode()[-200:].decode(errors="ignore")
    return DEFAULT_NAME if re.fullmatch(r"\.*|claim-\d+|upload\.\d+", name) else name


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValidationError(_("A script may be at most 1 MiB. Keep data in files of its own."))


def _binary() -> ValidationError:
    return ValidationError(_("This is a binary file, or text saved as UTF-16. A job script is plain UTF-8 text."))
