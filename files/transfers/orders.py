"""The answers with which a view hands its request over to the gateway."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.cache import add_never_cache_headers
from django.utils.http import content_disposition_header, parse_etags
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from clusters.connections import shell_of
from core import lossless
from files.models import Upload
from files.paths import RemotePath
from files.previews.document import SVG
from files.transfers.programs import program
from files.writing import script_for
from gateway.messages import LENGTH_HEADER, ORDER_HEADER, Order

BYTES = "application/octet-stream"
# An SVG picture may use its own styles, and what is embedded in it.
POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:"
# An archive ends with a list of its entries, which is held in memory until then.
MAX_ENTRIES = 100_000
MAX_BATCH_ENTRIES = 1000
RANGE = re.compile(r"bytes=(\d{0,19})-(\d{0,19})", re.ASCII | re.IGNORECASE)


class Reader(StrEnum):
    """Who will read the outcome, and so the shape that it takes."""

    PAGE = "page"
    SCRIPT = "script"
    API = "api"


@dataclass(frozen=True)
class Memo:
    """What the web process notes in an order, and gets back with its outcome."""

    reader: str
    language: str
    login: str
    home: str
    path: str
    upload: str = ""


def length_of(request: HttpRequest) -> int | None:
    """Of the body, which the gateway may be holding back."""
    length = request.headers.get(LENGTH_HEADER) or request.headers.get("Content-Length", "")
    return int(length) if length.isdecimal() else None


def download(
    request: HttpRequest, place: RemotePath, reader: Reader, *, shown_as: str | None = None, names: Sequence[str] = ()
) -> HttpResponse:
    """A file, or a folder as a zip archive of all of it or of `names`. `shown_as` is the type of a picture."""
    name, if_match = lossless.legible(place.name), parse_etags(request.headers.get("If-Match", ""))
    source = program(
        "sending.download",
        path=place.path,
        wanted={
            "span": _span(request.headers.get("Range", "")),
            "if_range": request.headers.get("If-Range"),
            "if_match": [] if if_match == ["*"] else if_match,
        },
        archive={"names": names, "most": MAX_ENTRIES, "words": _why_left_out()},
    )
    headers = {
        "file": _headers(name, shown_as),
        "zip": _headers(f"{name.strip('/') or 'root'}.zip", None),
    }
    return _order(place, reader, source, headers=headers)


def check_free(place: RemotePath, reader: Reader) -> HttpResponse:
    return _order(place, reader, program("receiving.check", path=place.path))


def upload(place: RemotePath, reader: Reader, size: int, agreed: str, digest: str = "") -> HttpResponse:
    """`agreed` is the stamp of what may be replaced. Also makes the folders that lead to it."""
    script = script_for(place)
    source = program("receiving.whole", path=place.path, size=size, digest=digest, agreed=agreed, script=script)
    return _order(place, reader, source)


def batch(folder: RemotePath) -> HttpResponse:
    source = program("receiving.batch", path=folder.path, most=MAX_BATCH_ENTRIES, script=script_for(folder))
    return _order(folder, Reader.API, source)


def piece(row: Upload, offset: int, length: int, digests: dict[str, str], agreed: str) -> HttpResponse:
    details = {"size": row.size, "offset": offset, "length": length, "digests": digests, "agreed": agreed}
    return _for_upload(row, "receiving.piece", script=script_for(RemotePath(row.login, row.home, row.path)), **details)


def status(row: Upload) -> HttpResponse:
    return _for_upload(row, "receiving.status")


def discard(row: Upload) -> HttpResponse:
    return _for_upload(row, "receiving.discard")


def _for_upload(row: Upload, function: str, **arguments: object) -> HttpResponse:
    source = program(function, path=row.path, name=row.pk.hex, **arguments)
    return _order(RemotePath(row.login, row.home, row.path), Reader.API, source, upload=str(row.pk))


def _order(
    place: RemotePath,
    reader: Reader,
    source: str,
    *,
    upload: str = "",
    headers: dict[str, dict[str, str]] | None = None,
) -> HttpResponse:
    shell_of(place.login)  # It says why not, where the gateway would only be told no.
    memo = Memo(reader, get_language(), str(place.login.pk), place.home, place.path, upload)
    order = Order(memo.login, source, asdict(memo), upload, headers or {}, place.login.groups_stamp)
    response = JsonResponse(asdict(order))
    response[ORDER_HEADER] = "yes"
    response["Content-Encoding"] = "identity"  # Or it would be gzipped.
    response["Content-Security-Policy"] = POLICY
    add_never_cache_headers(response)
    return response


def _headers(name: str, shown_as: str | None) -> dict[str, str]:
    """An img element draws an attachment too. Opened by itself, an SVG is only saved."""
    # Django would leave a line break at the end of a name as it is.
    disposition = content_disposition_header(shown_as in (None, SVG), name.replace("\n", "_")) or "attachment"
    return {"Content-Type": shown_as or BYTES, "Content-Disposition": disposition}


def _span(header: str) -> tuple[int, int | None] | None:
    """As the bounds of a slice. HTTP lets a server ignore any other header, such as one with several ranges."""
    found = RANGE.fullmatch(header.strip())
    first, last = found.groups() if found else ("", "")
    if first and not last:
        return int(first), None
    if first:
        return (int(first), int(last) + 1) if int(first) <= int(last) else None
    if last:
        return (-int(last), None) if int(last) else (0, 0)
    return None


def _why_left_out() -> dict[str, str]:
    too_many = _("An archive holds at most %(most)d entries. Use rsync.") % {"most": MAX_ENTRIES}
    return {
        "closed": _("all that is in this folder, which you cannot open"),
        "rest": _("the rest of this folder. %(why)s") % {"why": too_many},
        "all": _("all that is in this folder. %(why)s") % {"why": too_many},
        "link": _("only the link is here, and not a copy of %(target)s"),
        "special": _("a pipe, a socket or a device"),
        "unreadable": _("it could not be read"),
        "rewritten": _("it changed while it was being read"),
    }
