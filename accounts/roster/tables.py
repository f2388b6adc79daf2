"""Turns a CSV file or a workbook into rows of tidy cells."""

import csv
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Iterable

import charset_normalizer
from django.utils.translation import gettext as _

from accounts.roster import workbooks

MAX_PEOPLE = 5000
MAX_BYTES = 5 * 1024 * 1024
MAX_LINES = 4 * MAX_PEOPLE  # Titles and empty rows are not people, but cannot go on for ever either.
MAX_COLUMNS = 200
ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251", "cp932"]  # What Excel writes in the portal's languages.
FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # As a Japanese keyboard types ASCII.

Rows = list[tuple[int, list[str]]]
"""The rows that hold anything, each with its number in the file."""


class Unreadable(Exception):
    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row = row


def is_workbook(data: bytes) -> bool:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Unreadable(_("This is an old Excel file, or one with a password. Save it as a plain .xlsx."))
    return data.startswith(b"PK\x03\x04")


def decode(data: bytes) -> str:
    # A list of names is not prose, and scores badly: best() takes a short one in UTF-8 for cp932.
    readings = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf)
    reading = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if reading is None or "\0" in str(reading):
        raise Unreadable(_("This is neither text nor an Excel workbook. Save it as “CSV UTF-8”, or as .xlsx."))
    return str(reading)


def lines_of(text: str) -> list[str]:
    lines = io.StringIO(text, newline=None).readlines()
    if len(lines) > MAX_LINES:
        raise too_long()
    return lines


def csv_rows(lines: list[str], delimiter: str, *, strict: bool) -> Rows:
    return _filled(_split(lines, delimiter, strict=strict))


def _split(lines: list[str], delimiter: str, *, strict: bool) -> Iterable[tuple[int, list[str]]]:
    reader, number = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            # An unclosed quote swallows the rows after it, and their people would be left out in silence.
            if strict and any("@" in cell.partition("\n")[2] and cell.count(delimiter) for cell in cells):
                raise Unreadable(_("A quotation mark opens here and is not closed."), number)
            yield number, cells[:MAX_COLUMNS]
            number = reader.line_num + 1
    except csv.Error:
        if strict:
            raise Unreadable(_("A quotation mark opens here and is not closed."), number) from None


def workbook_sheets(data: bytes) -> dict[str, Rows]:
    """By title."""
    try:
        sheets = workbooks.visible_sheets(data, max_columns=MAX_COLUMNS, max_characters=MAX_BYTES)
        return {title: _filled(cells) for title, cells in sheets}
    except workbooks.TooLarge:
        raise Unreadable(
            _("This workbook is too large. Save only the columns with names and e-mail addresses.")
        ) from None
    except Unreadable:
        raise
    except Exception:  # A damaged workbook can raise nearly anything.
        raise Unreadable(_("This is not an Excel workbook, or it is damaged. Save it as .xlsx or as CSV.")) from None


def workbook_rows(data: bytes) -> Rows:
    """Those of the one sheet that has addresses."""
    sheets = {
        title: rows
        for title, rows in workbook_sheets(data).items()
        if any("@" in cell for _number, row in rows for cell in row)
    }
    if len(sheets) > 1:
        raise Unreadable(
            _("Several sheets have e-mail addresses: %s. Save the one that you need as a file of its own.")
            % ", ".join(sheets)
        )
    return next(iter(sheets.values()), [])


def _filled(rows: Iterable[tuple[int, Iterable[object]]]) -> Rows:
    tidied = ((number, ["" if cell is None else tidy(str(cell)) for cell in cells]) for number, cells in rows)
    # A row of dashes, or any other with no letter or digit, is as good as empty.
    worded = (row for row in tidied if re.search(r"[^\W_]", "".join(row[1])))
    filled = list(itertools.islice(worded, MAX_PEOPLE + 101))
    if len(filled) > MAX_PEOPLE + 100:
        raise too_long()
    return filled


def tidy(text: str) -> str:
    return " ".join(tidy_marks(text).split())


def tidy_marks(text: str) -> str:
    if not text.isascii():
        # In pieces, since it takes quadratic time over a run of accents.
        text = re.sub(r"\S{1,300}", lambda word: unicodedata.normalize("NFC", word[0]), text).translate(FULL_WIDTH)
    return re.sub("[\x00-\x08\x0e-\x1b\u200b\u200e\u200f\ufeff]", "", text)


def too_long() -> Unreadable:
    return Unreadable(_("This list has more than 5,000 rows. Split it into several."))
