import io

import openpyxl
import pytest
from django.core.exceptions import ValidationError

from adoption.importing.table import read_table

CLEAN = [("ana", "Ana Araújo", "ana@example.org", "head"), ("bea", "Bea Sample", "", "")]


def rows_of(data):
    return [(row.login, row.name, row.address, row.supervisor) for row in read_table(data)]


def workbook(*rows):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes"])
    sheet = book.create_sheet("People")
    for row in rows:
        sheet.append(row)
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        "Login,Name,E-mail,Supervisor\nana,Ana Araújo,ana@example.org,head\nbea,Bea Sample,,".encode(),
        "Lista 2025\r\n\r\nUsuário;Nome;Email;Orientador\r\nana;Ana Araújo;ANA@example.org ;head\r\n"
        "bea;Bea Sample;;\r\n;;;\r\nTotal;2;;\r\n".encode("cp1252"),
        "PI name\tPI login\tLast name\tFirst name\tMail\tUsername\n"
        "Sample\thead\tAraújo\tAna\tAna <ana@example.org>\tana\n\t\tSample\tBea\t\tbea\n".encode("utf-16"),
        workbook(["User name", "Full name", "E-mail", "Advisor"], *CLEAN),
        "Account|User|Name|Mail|Lab head\nhead|ana|Ana Araújo|ana@example.org|head\nhead|bea|Bea Sample|-|N/A".encode(),
    ],
    ids=["clean", "excel", "unicode-text", "xlsx", "from-sacctmgr"],
)
def test_a_table_reads_the_same_however_it_was_saved(data):
    assert rows_of(data) == CLEAN


def test_a_supervisors_address_is_not_the_persons_own():
    assert rows_of(b"login,supervisor e-mail\nana,head@example.org") == [("ana", "", "", "head@example.org")]
    assert rows_of(b"login,manager e-mail\nana,head@example.org") == [("ana", "", "", "head@example.org")]
    assert rows_of(workbook(["login", "PI"], ["ana", "head"])) == [("ana", "", "", "head")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name,email\nAna,ana@example.org", "needs a column titled “Login”"),
        ("login,email\n", "no rows"),
        ("login,email\nana,ana silva@example.org", "Row 2: “ana silva@example.org” is not an e-mail address"),
        ("login,name\nana,Silva, Ana", "Row 2: This row has more columns"),
        ('login,name\nana,"Ana\nbea,Bea\n', "Row 2: A quotation mark"),
        ("login,name\n,Ana", "Row 2: Ana has no login"),
        ("login,PI\n,head\nana,", "Row 2: This row names a supervisor, and no login"),
    ],
)
def test_a_table_at_fault_is_refused_with_the_cause(text, words):
    with pytest.raises(ValidationError, match=words):
        read_table(text.encode())


def test_a_supervisor_in_a_merged_cell_counts_for_all_its_rows():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["login", "PI"], ["ana", "head"], ["bo"], ["cy"], ["di"]):
        book.active.append(row)
    book.active.merge_cells("B2:B4")
    book.save(saved)
    assert [row[3] for row in rows_of(saved.getvalue())] == ["head", "head", "head", ""]
