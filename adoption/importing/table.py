"""Reads staff's table of logins with names, addresses and supervisors, as a spreadsheet saves it."""

import csv
import re
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from pydantic import BaseModel

from accounts.roster import MAX_BYTES, columns, tables, workbooks
from accounts.roster.reading import DELIMITERS, LETTER, MAX_NAME, address_in, is_address, tidy_address
from accounts.roster.tables import Rows, Unreadable

SHOWN_ERRORS = 20
# Matched against a title's letters alone, in lower case, and the surest first. "User name" may hold a person's name,
# and "Account" the scheduler's.
LOGIN_TITLES = (
    r"(unix|cluster|hpc)?(login|logon)(name|id)?|netid|логин|ログイン(名|id)?",
    r"(unix|cluster|hpc)?user(name|id)|nomedeusu[aá]rio|имяпользователя|ユーザー?(名|id)|アカウント名",
    r"(unix|cluster|hpc)?user|usu[aá]rio|пользователь|ユーザー?",
    r"(unix|cluster|hpc)?account(name)?|uid|conta|уч[её]тнаязапись|アカウント",
)
SUPERVISOR_TITLE = re.compile(
    r".*(supervisor|advis[eo]r|professor|sponsor|principalinvestigator|(group|lab)(leader|head)|teacher|instructor"
    r"|manager|mentor|orientador|respons[aá]vel|руководител|指導教[員官]|責任者).*"
    r"|pis?(name|login|username|e?mail(address)?)?"
)
LEFT_BLANK = re.compile(r"[-\u2013\u2014?]+|#?n/a", re.IGNORECASE)


class Row(BaseModel):
    """An empty cell says nothing."""

    number: int
    login: str
    name: str = ""
    address: str = ""
    supervisor: str = ""


@dataclass(frozen=True)
class Header:
    number: int
    cells: list[str]
    login: int
    names: list[int]
    address: int | None
    supervisor: int | None

    @property
    def score(self) -> int:
        return len(self.names) + (self.address is not None) + (self.supervisor is not None)

    def read(self, number: int, cells: list[str]) -> Row:
        def cell(column: int | None) -> str:
            return "" if column is None else "".join(cells[column : column + 1])

        cells = ["" if LEFT_BLANK.fullmatch(text) else text for text in cells]
        name, login = columns.Columns(self.number, self.login, self.names, is_sortable=False).read(cells)
        address = tidy_address(address_in(cell(self.address)))
        return Row(number=number, login=login, name=name, address=address, supervisor=cell(self.supervisor)[:254])


def read_table(data: bytes) -> list[Row]:
    """Raises ValidationError, with a message for each row at fault."""
    try:
        if len(data) > MAX_BYTES:
            raise Unreadable(_("This file is over 5 MiB. Save only the columns with names and e-mail addresses."))
        header, lines = _in_workbook(data) if tables.is_workbook(data) else _in_text(tables.decode(data))
    except Unreadable as cause:
        raise ValidationError(in_row(cause.row, str(cause))) from None
    rows, errors = [], []
    for number, cells in lines:
        if number > header.number and cells != header.cells:
            row = header.read(number, cells)
            if fault := _fault(row, has_extra_cells=any(cells[len(header.cells) :])):
                errors.append(in_row(number, fault))
            elif row.login and not _is_summary(row):
                rows.append(row)
    if errors or not rows:
        raise ValidationError(errors[:SHOWN_ERRORS] or _("This table has no rows below its header."))
    return rows


def in_row(number: int | None, message: str) -> str:
    return _("Row %(row)d: %(message)s") % {"row": number, "message": message} if number else message


def _in_workbook(data: bytes) -> tuple[Header, Rows]:
    sheets = tables.workbook_sheets(data)
    found = {title: header for title, rows in sheets.items() if (header := _find_header(rows))}
    if len(found) > 1:
        raise Unreadable(_("Several sheets have logins: %s. Save one as a file of its own.") % ", ".join(found))
    if not found:
        raise _no_header()
    [(title, header)] = found.items()
    if header.supervisor is not None:
        below = [row for row in sheets[title] if row[0] > header.number]
        _fill_down(below, header.supervisor, workbooks.merged_rows(data, title, header.supervisor))
    return header, sheets[title]


def _fill_down(rows: Rows, column: int, merged: dict[int, int]) -> None:
    """A cell that is merged over several rows has its text in the first alone."""
    text, last = "", 0
    for number, cells in rows:
        if number in merged:
            text, last = cells[column], merged[number]
        elif number <= last:
            cells[column] = text


def _in_text(text: str) -> tuple[Header, Rows]:
    lines = tables.lines_of(text)
    headers = {mark: _find_header(tables.csv_rows(lines[:100], mark, strict=False)) for mark in DELIMITERS}
    if not (found := {mark: header for mark, header in headers.items() if header}):
        raise _no_header()
    mark = max(found, key=lambda mark: found[mark].score)
    rows = tables.csv_rows(lines, mark, strict=True)
    # The roster's reader knows an open quote by the addresses that it swallows, and this table may have none.
    reader, last = csv.reader(lines, delimiter=mark, skipinitialspace=True), 0
    for cells in reader:
        if any(mark in cell.partition("\n")[2] for cell in cells):
            raise Unreadable(_("A quotation mark opens here and is not closed."), last + 1)
        last = reader.line_num
    return found[mark], rows


def _find_header(rows: Rows) -> Header | None:
    found = (_as_header(number, cells) for number, cells in rows[: columns.SEARCHED_ROWS])
    return max((header for header in found if header and header.score), key=lambda header: header.score, default=None)


def _as_header(number: int, cells: list[str]) -> Header | None:
    if any("@" in cell for cell in cells):
        return None
    titles = ["".join(columns.words_of(cell.partition("(")[0])) for cell in cells]
    whole = ["".join(columns.words_of(cell)) for cell in cells]
    logins = [at for pattern in LOGIN_TITLES for at, title in enumerate(titles) if re.fullmatch(pattern, title)]
    if not logins:
        return None
    supervisors = [at for at, title in enumerate(whole) if SUPERVISOR_TITLE.fullmatch(title)]
    # A login or an address tells a supervisor more surely than a name.
    supervisors.sort(key=lambda at: not re.search("login|user|mail", whole[at]))
    roles = columns.roles_of(["" if at in (logins[0], *supervisors) else cell for at, cell in enumerate(cells)])
    addresses = sorted(roles["email"], key=lambda at: bool(columns.SOMEONE_ELSES.search(whole[at])))
    names = columns.name_columns(roles)
    return Header(number, cells, logins[0], names, next(iter(addresses), None), next(iter(supervisors), None))


def _is_summary(row: Row) -> bool:
    return columns.is_summary(row.login) and not (row.address or row.supervisor or LETTER.search(row.name))


def _fault(row: Row, *, has_extra_cells: bool) -> str:
    if has_extra_cells:
        return _("This row has more columns than the header. Put a name with a comma in quotes.")
    if not row.login and (row.address or (row.name and not columns.is_summary(row.name))):
        return _("%s has no login.") % (row.name or row.address)[:MAX_NAME]
    if not row.login and LETTER.search(row.supervisor):
        return _("This row names a supervisor, and no login. Write the supervisor in each person's row.")
    if row.address and not (is_address(row.address) or _is_summary(row.model_copy(update={"address": ""}))):
        return _("“%s” is not an e-mail address.") % row.address[:100]
    return _("This name is over 150 characters long.") if len(row.name) > MAX_NAME else ""


def _no_header() -> Unreadable:
    return Unreadable(
        _("This table needs a column titled “Login”, and at least one titled “Name”, “E-mail” or “Supervisor”.")
    )
