"""Reads a class list as people save or paste it: CSV, an Excel workbook, or bare addresses."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils.translation import gettext as _

from accounts import workbooks
from accounts.roster_columns import Columns, find_header

MAX_PEOPLE = 5000
MAX_BYTES = 5 * 1024 * 1024
MAX_LINES = 4 * MAX_PEOPLE  # Titles and empty rows are not people, but cannot go on for ever either.
MAX_COLUMNS = 200
MAX_NAME = 150
DELIMITERS = "\t;,|"
ADDRESS = re.compile(r"(?<![^\s<>,;:\"()])[^\s<>,;:\"()@]*+@[^\s<>,;:\"()]*+")
BEFORE_ADDRESS = re.compile(r"(.*[<(:])?[\s\",;]*")
FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # As a Japanese keyboard types ASCII.

Rows = list[tuple[int, list[str]]]
"""The rows that hold anything, each with its number in the file."""


class Unreadable(Exception):
    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row = row


@dataclass(frozen=True)
class Person:
    row: int
    name: str
    email: str


@dataclass(frozen=True)
class Problem:
    row: int | None
    message: str
    severity: str = "error"


@dataclass
class Roster:
    people: list[Person] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def has_errors(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)


def read_roster(data: bytes) -> Roster:
    try:
        if len(data) > MAX_BYTES:
            raise Unreadable(_("This file is over 5 MiB. Save only the columns with names and addresses."))
        roster = _people_in(_workbook_entries(data) if data.startswith(b"PK") else _text_entries(_decode(data)))
    except Unreadable as cause:
        return Roster(problems=[Problem(cause.row, str(cause))])
    if not (roster.people or roster.problems):
        roster.problems.append(Problem(None, _("There is no e-mail address in this list.")))
    return roster


def _decode(data: bytes) -> str:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Unreadable(_("This is an old Excel file, or one with a password. Save it as a plain .xlsx."))
    advice = _("This is not UTF-8 text. Save it as “CSV UTF-8”, or as .xlsx.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Unreadable(advice, data.count(b"\n", 0, error.start) + 1) from None
    if "\0" in text:
        raise Unreadable(advice, 1)
    return text


def _text_entries(text: str) -> Iterable[Person]:
    lines = io.StringIO(text, newline=None).readlines()
    if len(lines) > MAX_LINES:
        raise _too_long()
    headers = [(find_header(_filled(_split(lines[:100], mark, strict=False))), mark) for mark in DELIMITERS]
    # The delimiter is the one that makes the most of the header.
    if best := max(((found, mark) for found, mark in headers if found), key=lambda pair: pair[0].score, default=None):
        return _under_header(_filled(_split(lines, best[1], strict=True)), best[0])
    return (person for number, line in enumerate(lines, 1) for person in _in_free_text(number, _tidy_marks(line)))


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


def _workbook_entries(data: bytes) -> Iterable[Person]:
    try:
        sheets = {}
        for title, cells in workbooks.visible_sheets(data, max_columns=MAX_COLUMNS, max_characters=MAX_BYTES):
            rows = _filled(cells)
            if any("@" in cell for _number, row in rows for cell in row):
                sheets[title] = rows
    except workbooks.TooLarge:
        raise _too_large() from None
    except Unreadable:
        raise
    except Exception:  # A damaged workbook can raise nearly anything.
        raise Unreadable(_("This is not an Excel workbook, or it is damaged. Save it as .xlsx or as CSV.")) from None
    if len(sheets) > 1:
        raise Unreadable(_("Several sheets have addresses: %s. Save the one that you mean alone.") % ", ".join(sheets))
    rows = next(iter(sheets.values()), [])
    if columns := find_header(rows):
        return _under_header(rows, columns)
    return (person for number, row in rows for person in _in_free_text(number, "\t".join(row)))


def _filled(rows: Iterable[tuple[int, Iterable[object]]]) -> Rows:
    tidied = ((number, ["" if cell is None else _tidy(str(cell)) for cell in cells]) for number, cells in rows)
    # A row of dashes, or any other with no letter or digit, is as good as empty.
    worded = (row for row in tidied if re.search(r"[^\W_]", "".join(row[1])))
    filled = list(itertools.islice(worded, MAX_PEOPLE + 101))
    if len(filled) > MAX_PEOPLE + 100:
        raise _too_long()
    return filled


def _under_header(rows: Rows, columns: Columns) -> Iterable[Person]:
    header = next(cells for number, cells in rows if number == columns.row)
    twins = [index for index, title in enumerate(header) if index != columns.email and title == header[columns.email]]
    for number, cells in rows:
        if number <= columns.row or cells == header:
            continue
        name, cell = columns.read(cells)
        if len(header) - 1 in columns.names and any(cells[len(header) :]) and "@" not in "".join(cells[len(header) :]):
            raise Unreadable(_("This row has more columns than the header. Put a name with a comma in quotes."), number)
        if any("@" in cells[index] for index in twins if index < len(cells)):
            words = _("Several columns are titled “%s”. Put everyone in one of them.") % header[columns.email]
            raise Unreadable(words, number)
        found = list(ADDRESS.finditer(cell))
        if len(found) > 1:
            raise Unreadable(_("This row has more than one address. Keep one."), number)
        # The end of a mistyped "ana silva@…" is somebody else's address.
        is_whole = found and BEFORE_ADDRESS.fullmatch(cell[: found[0].start()])
        yield Person(number, name, found[0][0] if is_whole else cell)


def _in_free_text(number: int, line: str) -> Iterable[Person]:
    """Addresses from a mail program, each perhaps after its name, or one address and a name in either order."""
    found = list(ADDRESS.finditer(line))
    start = 0
    for match in found:
        around = line[start : match.start()] + "\t" + (line[match.end() :] if len(found) == 1 else "")
        parts = (part.strip(" '") for part in re.split(r'[\t;,|<>"()]|mailto:', around))
        words = [part for part in map(_tidy, parts) if re.search(r"[^\W\d]", part)]
        # With more, there is no telling a name from a course, and the student will give it.
        yield Person(number, " ".join(words) if len(words) <= 2 else "", _tidy(match[0]))
        start = match.end()
    if not found and _tidy(line).strip(DELIMITERS):
        yield Person(number, "", "")


def _people_in(entries: Iterable[Person]) -> Roster:
    roster, first_rows = Roster(), dict[str, int]()
    for count, entry in enumerate(entries, 1):
        if count > MAX_PEOPLE:
            raise _too_long()
        email = re.sub("[\u2018\u2019]", "'", entry.email).strip("'.").lower()
        if not (email or entry.name):
            roster.problems.append(Problem(entry.row, _("This row has no address, and is left out."), "warning"))
        elif message := _fault(entry.name, email):
            roster.problems.append(Problem(entry.row, message))
        elif email in first_rows:
            words = _("%(email)s is also in row %(row)d, and is taken once.") % {
                "email": email,
                "row": first_rows[email],
            }
            roster.problems.append(Problem(entry.row, words, "warning"))
        else:
            first_rows[email] = entry.row
            roster.people.append(Person(entry.row, entry.name, email))
    return roster


def _fault(name: str, email: str) -> str:
    if not email:
        return _("%s has no e-mail address.") % name[:MAX_NAME]
    try:
        validate_email(email if len(email) <= 254 else "")
    except ValidationError:
        return _("“%s” is not an e-mail address.") % email[:100]
    return _("This name is over 150 characters long.") if len(name) > MAX_NAME else ""


def _tidy(text: str) -> str:
    return " ".join(_tidy_marks(text).split())


def _tidy_marks(text: str) -> str:
    if not text.isascii():
        # In pieces, since it takes quadratic time over a run of accents.
        text = re.sub(r"\S{1,300}", lambda word: unicodedata.normalize("NFC", word[0]), text).translate(FULL_WIDTH)
    return re.sub("[\x00-\x08\x0e-\x1b\u200b\u200e\u200f\ufeff]", "", text)


def _too_large() -> Unreadable:
    return Unreadable(_("This workbook is too large. Save only the columns with names and addresses."))


def _too_long() -> Unreadable:
    return Unreadable(_("This list has more than 5,000 rows. Split it into several."))
