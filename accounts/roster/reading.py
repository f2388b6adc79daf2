"""Makes each row of a class list a person, or says why it is none. No row with anything in it goes unmentioned."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from accounts.roster import tables
from accounts.roster.columns import Columns, find_header, is_summary
from accounts.roster.tables import MAX_BYTES, MAX_PEOPLE, Rows, Unreadable, tidy, tidy_marks

MAX_NAME = 150
DELIMITERS = "\t;,|"
ADDRESS = re.compile(r"(?<![^\s<>,;:\"()])[^\s<>,;:\"()@]*+@[^\s<>,;:\"()]*+")
BEFORE_ADDRESS = re.compile(r"(.*[<(:])?[\s\",;]*")
LETTER = re.compile(r"[^\W\d]")
CODE = re.compile(r"[^\W\d]\d|\d[^\W\d]")  # A student's number or a course, such as S1001.
CANVAS_TEST_LOGIN = re.compile(r"[0-9a-f]{40}")  # Of its Test Student, whose name is translated.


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
    """A row that is skipped is a warning."""


@dataclass
class Roster:
    people: list[Person] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    @property
    def skipped(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "warning"]


Entries = Iterable[Person | Problem]


def read_roster(content: bytes | str) -> Roster:
    """From a file's bytes, or from text that was pasted."""
    try:
        if len(content) > MAX_BYTES:
            raise Unreadable(_("This file is over 5 MiB. Save only the columns with names and e-mail addresses."))
        roster = _people_in(_in_text(content) if isinstance(content, str) else _in_file(content))
    except Unreadable as cause:
        return Roster(problems=[Problem(cause.row, str(cause))])
    if not (roster.people or roster.errors):
        words = _("This list has no e-mail addresses. Export it again with a column of them, or add one.")
        return Roster(problems=[Problem(None, words)])
    return roster


def _in_file(data: bytes) -> Entries:
    if not tables.is_workbook(data):
        return _in_text(tables.decode(data))
    rows = tables.workbook_rows(data)
    if columns := find_header(rows):
        return _in_table(rows, columns)
    return (entry for number, row in rows for entry in _in_free_text(number, "\t".join(row)))


def _in_text(text: str) -> Entries:
    lines = tables.lines_of(text)
    headers = [(find_header(tables.csv_rows(lines[:100], mark, strict=False)), mark) for mark in DELIMITERS]
    # The delimiter is the one that makes the most of the header.
    if best := max(((found, mark) for found, mark in headers if found), key=lambda pair: pair[0].score, default=None):
        return _in_table(tables.csv_rows(lines, best[1], strict=True), best[0])
    return (entry for number, line in enumerate(lines, 1) for entry in _in_free_text(number, tidy_marks(line)))


def _in_table(rows: Rows, columns: Columns) -> Entries:
    header = next(cells for number, cells in rows if number == columns.row)
    for number, cells in rows:
        if number < columns.row:
            yield _skipped(number, _("“%s” is above the header row, and is skipped."), cells)
        elif number > columns.row:
            yield _in_row(number, cells, header, columns)


def _in_row(number: int, cells: list[str], header: list[str], columns: Columns) -> Person | Problem:
    name, cell = columns.read(cells)
    if not any("@" in text for text in cells):
        if cells == header or is_summary(name or cell) or CANVAS_TEST_LOGIN.fullmatch(cell):
            return _skipped(number, _("“%s” is not a person, and is skipped."), [name or cell])
        if not LETTER.search(name + cell):
            return _without_address(number, cells)
    if len(header) - 1 in columns.names and any(cells[len(header) :]) and "@" not in "".join(cells[len(header) :]):
        raise Unreadable(_("This row has more columns than the header. Put a name with a comma in quotes."), number)
    title = header[columns.email]
    if any("@" in text and header[at : at + 1] == [title] for at, text in enumerate(cells) if at != columns.email):
        raise Unreadable(_("Several columns are titled “%s”. Put everyone in one of them.") % title, number)
    if len(ADDRESS.findall(cell)) > 1:
        raise Unreadable(_("This row has more than one e-mail address. Keep one."), number)
    return Person(number, name, address_in(cell)) if name or cell else _without_address(number, cells)


def _in_free_text(number: int, line: str) -> Entries:
    """Addresses from a mail program, each perhaps after its name, or one address and a name in either order."""
    found = list(ADDRESS.finditer(line))
    start = 0
    for match in found:
        around = line[start : match.start()] + "\t" + (line[match.end() :] if len(found) == 1 else "")
        parts = (part.strip(" '") for part in re.split(r'[\t;,|<>"()]|mailto:', around))
        words = [part for part in map(tidy, parts) if LETTER.search(part)]
        # With more, there is no telling a name from a course, and the student will give it.
        name = " ".join(words) if len(words) <= 2 else ""
        yield Person(number, "" if CODE.search(name) else name, tidy(match[0]))
        start = match.end()
    if not found and tidy(line).strip(DELIMITERS):
        yield _without_address(number, [line])


def _without_address(number: int, cells: list[str]) -> Problem:
    return _skipped(number, _("“%s” has no e-mail address, and is skipped."), cells)


def _skipped(number: int, words: str, cells: list[str]) -> Problem:
    return Problem(number, words % Truncator(tidy(", ".join(filter(None, cells))[:200])).chars(60), "warning")


def _people_in(entries: Entries) -> Roster:
    roster, first_rows, count = Roster(), dict[str, int](), 0
    for entry in entries:
        if isinstance(entry, Problem):
            roster.problems.append(entry)
            continue
        count += 1
        if count > MAX_PEOPLE:
            raise tables.too_long()
        email = tidy_address(entry.email)
        if message := _fault(entry.name, email):
            roster.problems.append(Problem(entry.row, message))
        elif email in first_rows:
            words = _("%(email)s is also in row %(row)d, and is taken once.")
            roster.problems.append(Problem(entry.row, words % {"email": email, "row": first_rows[email]}, "warning"))
        else:
            first_rows[email] = entry.row
            roster.people.append(Person(entry.row, entry.name, email))
    return roster


def tidy_address(text: str) -> str:
    return re.sub("[\u2018\u2019]", "'", text).strip("'.").lower()


def is_address(text: str) -> bool:
    try:
        validate_email(text if len(text) <= 254 else "")
    except ValidationError:
        return False
    return True


def address_in(cell: str) -> str:
    """The cell itself, unless it is a name with an address after it."""
    found = list(ADDRESS.finditer(cell))
    # The end of a mistyped "ana silva@…" is somebody else's address.
    return found[0][0] if len(found) == 1 and BEFORE_ADDRESS.fullmatch(cell[: found[0].start()]) else cell


def _fault(name: str, email: str) -> str:
    if name and not email:
        return _("%s has no e-mail address.") % name[:MAX_NAME]
    if not is_address(email):
        return _("“%s” is not an e-mail address.") % email[:100]
    return _("This name is over 150 characters long.") if len(name) > MAX_NAME else ""
