"""Reads the cells of an Excel workbook that may have been made to exhaust time or memory."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

import openpyxl
from openpyxl.utils import get_column_letter

MAX_UNPACKED_BYTES = 30 * 1024 * 1024
MAX_TAGS = 1_000_000  # Of a workbook's XML. Each costs time and memory, however few its bytes.
MAX_SHEETS = 50
EXCEL_ROWS = 2**20
SHEET_TAG = re.compile(rb"[<:]sheet\s")
MERGED_DOWN = rb"""mergeCell\s+ref=["']%b(\d{1,7}):[A-Z]{1,3}(\d{1,7})"""

Cells = Iterable[tuple[int, Iterable[object]]]
"""The rows that have a value, each with its number."""


class TooLarge(Exception):
    """The workbook is past one of the limits."""


def visible_sheets(data: bytes, *, max_columns: int, max_characters: int) -> Iterator[tuple[str, Cells]]:
    """Each with its title. Reading them raises TooLarge, or for a damaged workbook nearly anything."""
    for sheet in openpyxl.load_workbook(_unpacked(data), read_only=True, data_only=True).worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # Some programs write a wrong size, and the rest would go unread.
            yield sheet.title, _with_values(sheet.iter_rows(max_col=max_columns, values_only=True), max_characters)


def merged_rows(data: bytes, title: str, column: int) -> dict[int, int]:
    """Of each merged cell that begins in that column, from 0, the last row by the first.

    In read-only mode openpyxl does not tell of them, and otherwise it makes an object of every cell that they cover.
    """
    sheet: Any = openpyxl.load_workbook(_unpacked(data), read_only=True)[title]
    with sheet._get_source() as source:
        found = re.findall(MERGED_DOWN % get_column_letter(column + 1).encode(), source.read())
    return {int(first): int(last) for first, last in found}


def _unpacked(data: bytes) -> io.BytesIO:
    """The same archive, not compressed. A part may lie about its size, so no more is read than it admits to."""
    copy, tags, sheets = io.BytesIO(), 0, 0
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(copy, "w") as archive:
        parts = {part.filename: part for part in source.infolist()}.values()
        if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise TooLarge
        for part in parts:
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("Excel writes no other method, and Python unpacks the others all at once.")
            with source.open(part) as stream:
                content = stream.read(part.file_size)
            if content.lstrip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n").startswith(b"<"):
                tags += content.count(b"<")
                sheets += len(SHEET_TAG.findall(content.replace(b"\0", b"")))
            if tags > MAX_TAGS or sheets > MAX_SHEETS:
                raise TooLarge
            archive.writestr(part.filename, content)
    return copy


def _with_values(rows: Iterable[tuple[object, ...]], max_characters: int) -> Cells:
    """A row's number may be any, and all before it are made up. One long text may stand in every cell."""
    characters, blank = 0, None
    for number, cells in enumerate(rows, 1):
        if has_values := cells is not blank and cells.count(None) < len(cells):
            characters += len(cells) + sum(len(str(cell)) for cell in cells if cell is not None)
        else:
            blank = cells  # The made-up ones are all one object.
        if number > EXCEL_ROWS or characters > max_characters:
            raise TooLarge
        if has_values:
            yield number, cells
