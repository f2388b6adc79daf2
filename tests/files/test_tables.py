import io
from datetime import datetime

import openpyxl
import pytest
from django.core.exceptions import ValidationError

from files.previews import tables

CLEAN = 'galáxia,massa,observação\nM31,"1,5","é ""grande"""\nM33,2,não há\n'
ROWS = [["M31", "1,5", 'é "grande"'], ["M33", "2", "não há"]]
SEMICOLONS = 'galáxia;massa;observação\nM31;1,5;"é ""grande"""\nM33;2;não há\n'


def cells_of(table):
    return [cells for _number, cells in table.rows]


def workbook(**sheets):
    book, saved = openpyxl.Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", ",,\n\n").encode(),
        SEMICOLONS.encode("cp1252"),
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
        f"sep=;\n{SEMICOLONS}".encode(),
        f"Survey;;\n# made by hand, in May\n;;\n{SEMICOLONS}".encode(),
        workbook(one=[["galáxia", "massa", "observação"], *ROWS]),
    ],
    ids=range(9),
)
def test_a_table_is_the_same_however_it_was_saved(data):
    [table] = tables.read(data)
    assert (table.header, cells_of(table), table.warning) == (["galáxia", "massa", "observação"], ROWS, "")


def test_nothing_that_is_odd_goes_unseen():
    [numbers] = tables.read(b"1,5;2,5\n3,5;4,5\n")
    assert (numbers.header, cells_of(numbers)) == ([], [["1,5", "2,5"], ["3,5", "4,5"]])
    [ragged] = tables.read(b"Title\n\na,b\n1,2\n3,4,5\n6,7\n")
    assert (ragged.notes, ragged.rows[1]) == (["Title"], (5, ["3", "4", "5"]))
    [unclosed] = tables.read(b'a,b\n"1,2\n3,4\n')
    assert (cells_of(unclosed), "quotation mark" in unclosed.warning) == ([['"1', "2"], ["3", "4"]], True)
    first, empty = tables.read(workbook(first=[["day", "sum"], [datetime.fromisoformat("2020-02-01"), 0.3]], empty=[]))
    assert (cells_of(first), empty.title, empty.rows) == ([["2020-02-01", "0.3"]], "empty", [])


@pytest.mark.parametrize(
    ("data", "header"),
    [
        (b"# run 7, in May\nx,y\n1,nan\n", ["x", "y"]),
        (b"# one\n# two\n# three\n# x,y\n1,nan\n", ["# x", "y"]),
        (b"#,y\n1,nan\n", ["#", "y"]),
        (b"1,nan\n", []),
    ],
    ids=range(4),
)
def test_a_programs_comments_and_missing_values_are_not_taken_for_its_header(data, header):
    [table] = tables.read(data)
    assert (table.header, cells_of(table)) == (header, [["1", "nan"]])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_long_file_is_cut_at_a_line_and_says_so(encoding):
    line = ",".join(["銀河銀河銀河銀河銀河銀河銀河銀河銀河銀河"] * 60) + "\n"
    [table] = tables.read((line * 1000).encode(encoding)[: tables.READ_BYTES])
    assert (table.has_more_rows, table.has_more_columns) == (True, True)
    assert {tuple(cells) for cells in cells_of(table)} == {("銀河" * 10,) * tables.MAX_COLUMNS}


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (bytes(range(256)) * 9 + b"\0", "neither text"),
        (b"PK\x03\x04junk", "damaged"),
        (b"\xd0\xcf\x11\xe0", "old Excel"),
    ],
    ids=range(3),
)
def test_what_is_no_table_says_why(data, words):
    with pytest.raises(ValidationError, match=words):
        tables.read(data)
