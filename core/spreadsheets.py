"""CSV files that a spreadsheet opens rightly and safely."""

import csv
import itertools
from collections.abc import Iterable, Sequence
from types import SimpleNamespace

from django.http import StreamingHttpResponse


def as_cell(text: str) -> str:
    """So that a spreadsheet takes it for text, and never for a formula."""
    return f"'{text}" if text.lstrip()[:1] in ("=", "+", "-", "@") or text[:1] in ("\t", "\r") else text


def csv_download(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> StreamingHttpResponse:
    """With a byte-order mark, without which Excel garbles names."""
    writer = csv.writer(SimpleNamespace(write=lambda line: line), quoting=csv.QUOTE_NONNUMERIC)
    lines = (
        writer.writerow([as_cell(cell) if isinstance(cell, str) else cell for cell in row])
        for row in itertools.chain([header], rows)
    )
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return StreamingHttpResponse(itertools.chain("\ufeff", lines), "text/csv; charset=utf-8", headers=headers)
