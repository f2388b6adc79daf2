"""The first rows of a CSV file, or of each sheet of a workbook. A cell is shown as it is written."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, time
from itertools import islice
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from accounts.roster import tables as rosters
from accounts.roster import workbooks

READ_BYTES = 1024 * 1024
MAX_ROWS = 500
MAX_COLUMNS = 50
MAX_CELL_CHARACTERS = 300
MAX_SHEETS = 10
DELIMITERS = "\t;,|"  # In a tie the comma loses, since it may be a decimal one.
DECLARED = re.compile(r'"?sep=([^"\n])"?\n')
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(?:[.,]?\d[\d.,\s]*(?:[de][-+]?\d+)?%?|nan|inf)", re.IGNORECASE)


class Row(NamedTuple):
    number: int
    """Of its line in the file."""
    cells: list[str]


@dataclass(frozen=True)
class Table:
    title: str
    notes: list[str]
    """What stands above the header."""
    header: list[str]
    rows: list[Row]
    has_more_rows: bool
    has_more_columns: bool
    warning: str = ""

    @property
    def marked_rows(self) -> Iterator[tuple[int, list[tuple[str, bool]]]]:
        """Each cell with whether it is a number."""
        return ((number, [(cell, is_number(cell)) for cell in cells]) for number, cells in self.rows)

    @property
    def marked_header(self) -> list[tuple[str, bool]]:
        first = self.rows[0][1] if self.rows else self.header
        return [(name, is_number(cell)) for name, cell in zip(self.header, first, strict=False)]


def read(data: bytes) -> list[Table]:
    """By what it holds, since a workbook is often given the name of a CSV file, and the reverse."""
    try:
        return _sheets(data) if rosters.is_workbook(data) else [_delimited(data)]
    except rosters.Unreadable as cause:
        raise ValidationError(str(cause)) from None


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def _sheets(data: bytes) -> list[Table]:
    try:
        sheets = workbooks.visible_sheets(data, max_columns=MAX_COLUMNS + 1, max_characters=rosters.MAX_BYTES)
        tables = [_table(rows, title) for title, rows in islice(sheets, MAX_SHEETS)]
        if next(sheets, None):
            tables[-1] = replace(tables[-1], warning=_("The sheets after this one are not shown."))
    except workbooks.TooLarge:
        raise ValidationError(_("This workbook is too large to preview. Download it to open it.")) from None
    except Exception:  # A damaged workbook can raise nearly anything.
        raise ValidationError(
            _("This is not an Excel workbook, or it is damaged. Save it as .xlsx or as CSV.")
        ) from None
    return tables


def _delimited(data: bytes) -> Table:
    is_cut = len(data) >= READ_BYTES
    text = io.StringIO(rosters.decode(_whole_lines(data) if is_cut else data), newline=None).read()
    if declared := DECLARED.match(text):
        text, delimiter = text[declared.end() - 1 :], declared[1]
    else:
        delimiter = max(DELIMITERS, key=lambda delimiter: _regularity(text, delimiter))
    try:
        # Where it was cut, a quotation may rightly be open.
        table = _table(_split(text, delimiter, strict=not is_cut))
    except csv.Error:
        lines = ((number, line.split(delimiter)) for number, line in enumerate(text.split("\n"), 1))
        warning = _("A quotation mark is not closed, or is out of place. So each line is shown as a row.")
        table = replace(_table(lines), warning=warning)
    return replace(table, has_more_rows=table.has_more_rows or is_cut)


def _whole_lines(data: bytes) -> bytes:
    """Half a character would spoil the guess at the encoding."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="ignore").rpartition("\n")[0].encode()
    return data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1] or data


def _split(text: str, delimiter: str, *, strict: bool) -> Iterator[Row]:
    reader, number = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict), 1
    for cells in reader:
        yield Row(number, cells)
        number = reader.line_num + 1


def _regularity(text: str, delimiter: str) -> int:
    """How many of the first rows it splits into the same number of cells."""
    widths = Counter[int]()
    with suppress(csv.Error):
        widths.update(len(cells) for _number, cells in islice(_split(text, delimiter, strict=False), 200))
    return max((count for width, count in widths.items() if width > 1), default=0)


def _table(source: Iterable[tuple[int, Iterable[object]]], title: str = "") -> Table:
    filled = (Row(number, cells) for number, values in source if (cells := _cells(values)))
    found = list(islice(filled, MAX_ROWS + 1))
    rows, widest = found[:MAX_ROWS], max((len(cells) for _number, cells in found), default=0)
    start, width = _start_of(rows), min(widest, MAX_COLUMNS)
    notes = [" ".join(cells).strip() for _number, cells in rows[:start]]
    rows = [Row(number, (cells + [""] * width)[:width]) for number, cells in rows[start:]]
    header = rows.pop(0)[1] if rows and not all(is_number(cell) for cell in rows[0][1]) else []
    return Table(title, notes, header, rows, len(found) > MAX_ROWS, widest > MAX_COLUMNS)


def _start_of(rows: list[Row]) -> int:
    """Past titles, which are narrower than the table, and comments. NumPy writes its header as the last comment."""
    widths = Counter(len(cells) for _number, cells in reversed(rows) if not _is_comment(cells))
    usual = widths.most_common(1)[0][0] if widths else 0
    for index, (_number, cells) in enumerate(rows):
        if _is_comment(cells):
            following = rows[index + 1].cells if index + 1 < len(rows) else []
            if len(cells) == usual and not _is_comment(following) and any(map(is_number, following)):
                return index
        elif len(cells) > usual / 2:
            return index
    return 0


def _is_comment(cells: list[str]) -> bool:
    """A column may be called #, and a cell may begin with one too."""
    return bool(cells) and (cells[0].startswith(("# ", "##")) or (len(cells) == 1 and cells[0].startswith("#")))


def _cells(values: Iterable[object]) -> list[str]:
    cells = [_cell(value) for value in islice(values, MAX_COLUMNS + 1)]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _cell(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    text = "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value).strip()
    return text if len(text) <= MAX_CELL_CHARACTERS else f"{text[:MAX_CELL_CHARACTERS]}…"
