import io
import unicodedata

import openpyxl
import pytest

from accounts.roster import read_roster

PEOPLE = [("João Sample", "joao@example.org"), ("Мария Sample", "maria@example.org"), ("見本 太郎", "taro@example.org")]
GIVEN_AND_FAMILY = [("João", "Sample"), ("Мария", "Sample"), ("太郎", "見本")]


def table(header, row, end="\n"):
    rows = (
        row.format(name=name, email=email, first=first, last=last)
        for (name, email), (first, last) in zip(PEOPLE, GIVEN_AND_FAMILY, strict=True)
    )
    return end.join([header, *rows])


def workbook(*sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def read(content):
    roster = read_roster(content.encode() if isinstance(content, str) else content)
    errors = [(problem.row, problem.message) for problem in roster.problems if problem.severity == "error"]
    return [(person.name, person.email) for person in roster.people], errors


@pytest.mark.parametrize(
    "content",
    [
        table("name,email", "{name},{email}"),
        table("\ufeffNAME;E-Mail Address ", " {name} ; {email} ", "\r\n\r\n"),
        table("email\tStudent name\tYear", "{email}\t{name}\t2", "\r"),
        table("Physics 101, mailing list\nWrite to teacher@example.org\n,,\nId,Name,Email", '7,"{name}",{email}\n,,'),
        table("sep=;\nLast name;First name;Tutor e-mail;E-mail", "{last};{first};tutor@example.org;{email}"),
        table("Nome;Sobrenome;Endereço de email", "{first};{last};mailto:{email}"),
        table("Фамилия,Имя,Эл. почта", "{last},{first},{email}"),
        table("Name,Professor email,Login", "{name},professor@example.org,{email}"),
        table("氏名,メールアドレス", "{name},{email}"),
        unicodedata.normalize("NFD", table("name,email", "{name},\u200b{email}")).replace(" ", "\u00a0"),
        table("姓,名,メール", "{last},{first},{email}").replace("@", "\uff20"),
        table("", "{name} <{email}>").replace("@", "\uff20"),
        table("Nom de famille;Prénom;Adresse électronique", "{last};{first};{email}"),
        table("Vorname,Familienname,Mail", "{first},{last},{email}"),
        table("Student First Name,Student Last Name,Student Email", "{first},{last},{email}"),
        table("Nombre y apellidos,Correo", "{name},{name} <{email}>"),
        table("```\n| Name | Email |\n|---|---|", "| {name} | {email} |") + "\n```",
        table("", "{name} <{email}>", "; "),
        table("", "{email},{name}"),
        table("Our class", "1\t{name}\t{email}").replace(" ", "\t"),
        workbook([["Physics 101"], [], [None, "Name", "E-mail"], *([None, *person] for person in PEOPLE)], [["Notes"]]),
        workbook(PEOPLE),
    ],
    ids=lambda content: ascii(content[:24]) if isinstance(content, str) else "xlsx",
)
def test_a_roster_as_people_save_it_gives_the_same_people(content):
    assert read(content) == (PEOPLE, [])


def test_two_family_names_are_both_kept():
    content = "Nombre,Primer apellido,Segundo apellido,Correo\nAna,Gil,Paz,a@example.org"
    assert read(content) == ([("Ana Gil Paz", "a@example.org")], [])


def test_an_apostrophe_that_a_word_processor_curled_is_straight_in_an_address():
    assert read("o\u2019sample@example.org") == ([("", "o'sample@example.org")], [])


def test_bare_addresses_are_enough_and_one_given_twice_is_taken_once():
    assert read("A@example.org, b@example.org\nc@example.org a@example.org")[0] == [
        ("", f"{c}@example.org") for c in "abc"
    ]


@pytest.mark.parametrize(
    ("content", "row", "cause"),
    [
        ("name,email\nA,a@example.org\n\nB,b@example\n", 4, "is not an e-mail address"),
        ("name,email\nAna,ana sample@example.org", 2, "is not an e-mail address"),
        ("name;email\nAna;ana,sample@example.org", 2, "is not an e-mail address"),
        ("name,email,name,email\nA,a@example.org,B,b@example.org", 2, "Several columns"),
        ("name,email\nA,a@example.org\nB,\n", 3, "B has no e-mail"),
        ("name;email\nA;a@example.org, b@example.org\n", 2, "more than one e-mail address"),
        ('name,email\nA,a@example.org\n"B,b@example.org\nC,c@example.org\n', 3, "quotation mark"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", None, "neither text nor"),
        ("name,email\nAna,\nBen,", None, "no e-mail addresses"),
        ("email,name\na@example.org,Sample, Ana", 2, "more columns"),
        (b"\xd0\xcf\x11\xe0", None, "old Excel"),
        (workbook(PEOPLE)[:900], None, "damaged"),
        (workbook(PEOPLE, PEOPLE), None, "Several sheets"),
        ("", None, "no e-mail address"),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,
)
def test_a_mistake_names_its_cause_and_its_row(content, row, cause):
    [(found_row, message)] = read(content)[1]
    assert (found_row, cause in message) == (row, True)


@pytest.mark.parametrize(
    "save", [lambda rows: "email\n" + "\n".join(rows), " ".join, lambda rows: workbook([[row] for row in rows])]
)
def test_five_thousand_rows_are_taken_and_one_more_is_refused(save):
    rows = [f"s{number}@example.org" for number in range(5001)]
    assert len(read(save(rows[1:]))[0]) == 5000
    assert read(save(rows)) == ([], [(None, "This list has more than 5,000 rows. Split it into several.")])
