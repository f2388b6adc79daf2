"""Rosters as Excel, Canvas, Moodle and Google Classroom write them, in each of the portal's languages."""

import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from accounts.models import AccountRequest, Mail
from accounts.roster import read_roster
from tests.support import ROOT

ROSTERS = ROOT / "tests/inputs/rosters"
ANA_AND_BEN = ["Ana Lima <ana@example.org>", "Ben Stone <ben@example.org>"]


def read(content):
    """The people, and the numbers of the rows that are skipped."""
    roster = read_roster(content)
    assert roster.errors == []
    return [f"{person.name} <{person.email}>" for person in roster.people], [problem.row for problem in roster.skipped]


@pytest.mark.parametrize(
    ("file", "people", "skipped"),
    [
        ("classroom-grades.csv", ANA_AND_BEN, [2, 3]),
        ("russian-header.csv", ["Иванов Иван <ivan@example.org>"], []),
        ("moodle-russian.csv", ["Иван Иванов <ivan@example.org>", "Анна Петрова <anna@example.org>"], []),
        ("canvas-gradebook.csv", ANA_AND_BEN, [2, 5]),
        ("excel-brazil-cp1252.csv", ["João Conceição <joao@example.org>", "Inês Araújo <ines@example.org>"], []),
        ("excel-japan-cp932.csv", ["山田 太郎 <taro@example.org>", "佐藤 花子 <hanako@example.org>"], []),
        ("excel-unicode-text-utf16.txt", ["Иванов Иван <ivan@example.org>", "Петрова Анна <anna@example.org>"], []),
    ],
)
def test_an_export_gives_its_people_and_lists_its_other_rows(file, people, skipped):
    assert read((ROSTERS / file).read_bytes()) == (people, skipped)


@pytest.mark.parametrize(
    "text",
    [
        "ID,SIS User ID,SIS Login ID,Section\n7,1001,ana@example.org,Physics",
        "Nr,Login,Kurs\nS1001,ana@example.org,Physics 101",
        "ana@example.org PHYS101",
    ],
)
def test_without_a_column_of_names_no_other_is_taken_for_one(text):
    assert [(person.name, person.email) for person in read_roster(text).people] == [("", "ana@example.org")]


def test_a_file_with_no_addresses_is_one_error():
    roster = read_roster((ROSTERS / "canvas-no-addresses.csv").read_bytes())
    [problem] = roster.problems
    assert (roster.people, problem.severity, "no e-mail addresses" in problem.message) == ([], "error", True)


@pytest.mark.parametrize(
    ("text", "name", "encoding"),
    [
        ("Nome;Sobrenome;Endereço de e-mail;Grupos\nJoão;Conceição;@;Turma 1", "João Conceição", "cp1252"),
        ("Matrícula;Nome do(a) aluno(a);E-mail institucional\n7;Inês Araújo;@", "Inês Araújo", "cp1252"),
        ("Aluno(a);E-mail do responsável;E-mail\nInês Araújo;mae@example.org;@", "Inês Araújo", "cp1252"),
        ("№;Ф.И.О. студента;Группа;Эл. адрес\n1;Иванов Иван Иванович;ФИЗ-21;@", "Иванов Иван Иванович", "cp1251"),
        ("Фамилия, имя, отчество;Электронная почта\nЁлкин Пётр;@", "Ёлкин Пётр", "cp1251"),
        ("Полное имя,Имя пользователя,Адрес электронной почты\nАнна Петрова,anna,@", "Анна Петрова", "cp1251"),
        ("学籍番号,氏名（カナ）,氏名（漢字）,メールアドレス\n7,ヤマダ タロウ,山田　太郎,@", "山田 太郎", "cp932"),
        ("名,姓,IDナンバー,メールアドレス\n太郎,山﨑,7,@", "山﨑 太郎", "cp932"),
        ("学生氏名,ﾒｰﾙ\n佐藤 花子,@", "佐藤 花子", "cp932"),
        ('Student,ID,SIS Login ID\n"山田, 太郎",7,@', "山田 太郎", "utf-8"),
        ('Student;ID;SIS Login ID\n"Stone, Ben, Jr.";7;@', "Ben Stone Jr.", "cp1252"),
        ("LastName,FirstName,ID,SIS Login ID\nLima,Ana,7,@", "Ana Lima", "cp1252"),
        ("Nome próprio;Apelido;Endereço de e-mail\nJoão;Conceição;@", "João Conceição", "cp1252"),
        ("First name / Last name,Email address,Roles\nAna Lima,@,Student", "Ana Lima", "cp1252"),
        ("名 / 姓,メールアドレス,ロール\n太郎 山田,@,学生", "太郎 山田", "cp932"),
        ("Name (last),Name (first),Username\nLima,Ana,@", "Ana Lima", "cp1252"),
    ],
    ids=ascii,
)
def test_each_languages_titles_are_known_in_each_encoding_that_excel_has_for_it(text, name, encoding):
    text = text.replace(";@", ";s@example.org").replace(",@", ",s@example.org").replace("\n", "\r\n")
    for saved_as in (encoding, "utf-8", "utf-8-sig", "utf-16"):
        assert read(text.encode(saved_as)) == ([f"{name} <s@example.org>"], []), saved_as


@pytest.mark.parametrize("name", ["João Conceição", "Иванов Иван", "齋藤 凜", "Nguyễn Văn Đức"])
def test_a_short_list_in_utf_8_is_never_taken_for_another_encoding(name):
    assert read(f"name,email\n{name},s@example.org\n".encode())[0] == [f"{name} <s@example.org>"]


@pytest.mark.parametrize(
    "row",
    [
        *("Class average,,,80", ",,Points,100", ",,,Manual Posting", "Overall average,,,7.5", "Total: 25,,,"),
        *("Data,,,3 de mar.", "Pontos,,,100", "Média da turma,,,80", "Total de alunos,25,,"),
        *("Дата,,,3 мар.", "Баллы,,,100", "Средний балл,,,4", "Итого: 25 чел.,,,"),
        *("日付,,,2026/03/03", "点数,,,100", "クラスの平均点,,,80", "合計 25名,,,"),
        "Last Name,First Name,Email Address,Quiz",
        "Student,Test,,",
    ],
    ids=ascii,
)
def test_a_row_about_the_whole_class_is_listed_as_skipped(row):
    text = f"Last Name,First Name,Email Address,Quiz\nLima,Ana,ana@example.org,9\n{row}\nStone,Ben,ben@example.org,8"
    assert read(text) == (ANA_AND_BEN, [3])


@pytest.mark.parametrize("row", ["Date,Masamune,,9", "Max,,,9", "Среднев,Иван,,9", "平,清盛,,", "Sample,Cy,cy,9"])
def test_a_person_without_an_address_is_an_error(row):
    roster = read_roster(f"Last Name,First Name,Email Address,Quiz\n{row}\nLima,Ana,ana@example.org,9")
    assert [problem.row for problem in roster.errors] == [2]


@pytest.mark.parametrize("header", ["Name,Email", "Who,Email"])
def test_titles_that_come_again_on_a_second_page_lose_nobody(header):
    people, skipped = read(f"{header}\nAna Lima,ana@example.org\n{header}\nBen Stone,ben@example.org")
    assert (len(people), skipped) == (2, [3])


def test_a_row_above_the_titles_or_under_unknown_ones_is_named():
    roster = read_roster("Cy Sample,cy@example.org\nWho,Email\nDi Sample,\nAna Lima,ana@example.org")
    assert [problem.message.split("”")[0] for problem in roster.skipped] == ["“Cy Sample, cy@example.org", "“Di Sample"]


def test_the_preview_shows_the_names_and_every_skipped_row_and_those_names_are_invited(people, as_user):
    data = (ROSTERS / "excel-japan-cp932.csv").read_bytes() + "平均,\r\n".encode("cp932") * 150
    client = as_user(people.professor)
    preview = client.post("/classes/new/", {"name": "Optics", "file": SimpleUploadedFile("class.csv", data)})
    assert ("山田 太郎" in preview.text, preview.text.count("“平均” is not a person")) == (True, 150)
    assert not Mail.objects.exists()

    client.post("/classes/new/", {"name": "Optics", "text": preview.context["previewed"], "send": 1})
    assert set(AccountRequest.objects.values_list("name", flat=True)) == {"山田 太郎", "佐藤 花子"}


def test_the_dry_run_shows_the_names_and_summary_rows_stop_nobody(people, transactional_db):
    def run(*flags):
        file, out = ROSTERS / "classroom-grades.csv", io.StringIO()
        call_command("import_people", file, "--supervisor=professor@example.org", *flags, stdout=out)
        return out.getvalue()

    said = run("--dry-run")
    assert all(words in said for words in (*ANA_AND_BEN, "row 2: warning: “Date” is not a person, and is skipped."))
    assert not Mail.objects.exists()
    run()
    assert Mail.objects.count() == 2
