"""Finds a roster's header, and which of its columns hold names and addresses."""

# ruff: noqa: RUF001, RUF003 (the Cyrillic and the Japanese are meant)

import re
import unicodedata
from dataclasses import dataclass

from accounts.roster.tables import Rows

SEARCHED_ROWS = 50
# Matched against a title's letters alone, in lower case: "E-mail:" is email, and "Ф. И. О." is фио.
OF_A_STUDENT = r"(d[oa]a?(alun[oa]+|estudante|discente)|студента|обучающегося|учащегося|ученика|слушателя|участника)?"
TITLES = {
    "email": r".*(mail|correio|correo|courriel|adresse[eé]lectronique|почт|[еиэ]?м[еэ]йл|メール|メアド).*",
    "first": r"(students?)?((first|given|preferred)(names?)?|forenames?)|name(first|given)|primeironome|prenome"
    r"|nomepr[oó]prio|pr[eé]noms?|vornamen?|名|氏名名|下の名前",
    "last": r"(students?)?((last|family)(names?)?|surnames?)|name(last|family)|sobrenomes?|[uú]ltimonome|apelidos?"
    rf"|(primer)?apellidos?|apellidopaterno|nomdefamille|nachname|familienname|фамилия{OF_A_STUDENT}|姓|氏|氏名姓|名字|苗字",
    "second_last": r"segundoapellido|apellidomaterno",
    "name": r"((full|display|sortable|students?|person|participant)?(full)?names?|nome|nombres?|nom|(полное)?имя)"
    rf"(completo|complet|yapellidos?|esobrenome|etpr[eé]nom|и?фамилия|и?отчество)?{OF_A_STUDENT}"
    rf"|apellidosynombres?|(фио?|fio|фамилияи?имя(отчество)?){OF_A_STUDENT}"
    r"|(学生|生徒|受講者|履修者|漢字)?(氏名|姓名)|(学生|生徒|受講者|履修者)名|お?名前|フルネーム"
    r"|firstname(last|sur)name|(last|sur)namefirstname|名姓",  # Moodle's list of participants has both in one column.
    "person": r"students?|participant|alun[oa]+|estudante|discente|participante"
    r"|студент|обучающийся|учащийся|ученик|слушатель|участник|学生|生徒|受講者|受講生",
}
SOMEONE_ELSES = re.compile(
    r"teacher|supervisor|advis|tutor|instructor|professor|orientador|parent|guardian|personal|altern|second"
    r"|respons[aá]vel|pessoal|преподавател|руководител|куратор|родител|личн|教員|担任|保護者|予備"
)
CANVAS_TITLES = {"sisloginid", "canvasuserid"}
PRONUNCIATION = re.compile("カナ|かな|ガナ|がな|ローマ字|英字")  # As in 氏名（カナ）, beside the name itself.
# What a gradebook or a spreadsheet puts in the name's place, on a row that is about the whole class.
SUMMARY = re.compile(
    r"(due )?date|(max |maximum )?points( possible)?|maximum|minimum|median|count|test student"
    r"|((class|course|group|overall) )?average( score| grade)?|(grand |sub)?totals?( .+)?"
    r"|data( de entrega)?|pontos( possíveis)?|pontuação( máxima)?|média( geral| d[aeo] .+)?"
    r"|дата|срок сдачи|баллы?|максимум|(общее )?средн(ее|ий|яя)( .+)?|максимальн(ый|ая) .+|(итого|всего)( .+)?"
    r"|日付|期限|点数|配点|満点|得点|ポイント|.*平均[点値]?|[合総小]?計( ?[名人])?|人数"
)
FAMILY_NAME_FIRST = re.compile("[\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003ffff]+")


@dataclass(frozen=True)
class Columns:
    row: int
    email: int
    names: list[int]
    is_sortable: bool
    """Its names are written as Canvas does: "Family, Given", perhaps with ", Jr." after."""

    @property
    def score(self) -> tuple[int, int]:
        return len(self.names), self.email

    def read(self, cells: list[str]) -> tuple[str, str]:
        """The name, and the cell with the address."""
        padded = cells + [""] * max([self.email, *self.names, 1])
        parts = [padded[index] for index in self.names if padded[index]]
        if self.is_sortable and len(parts) == 1 and "," in parts[0]:
            family, given, *suffix = (part.strip() for part in parts[0].split(","))
            parts = [given, family, *suffix]
        if FAMILY_NAME_FIRST.fullmatch("".join(parts)):  # Kana, Han and Hangul.
            parts.reverse()
        return " ".join(filter(None, parts)), padded[self.email]


def is_summary(label: str) -> bool:
    return bool(SUMMARY.fullmatch(" ".join(words_of(label))))


def find_header(rows: Rows) -> Columns | None:
    """The best row that has known titles, and addresses below it. One that comes again on each page counts once."""
    candidates: dict[tuple[str, ...], Columns] = {}
    is_among_people = False
    for index, (number, cells) in enumerate(rows[:SEARCHED_ROWS]):
        if any("@" in cell for cell in cells):
            if any(columns.names for columns in candidates.values()):
                break
            is_among_people = True
        elif columns := _as_header(number, cells, rows[index + 1 : index + SEARCHED_ROWS], is_among_people):
            candidates.setdefault(tuple(cells), columns)
    return max(reversed(candidates.values()), key=lambda columns: len(columns.names), default=None)


def _as_header(number: int, cells: list[str], below: Rows, needs_email_title: bool) -> Columns | None:
    titles, found = ["".join(words_of(cell)) for cell in cells], roles_of(cells)
    names = name_columns(found)
    is_canvas = bool(CANVAS_TITLES.intersection(titles))
    if not (found["email"] or is_canvas or (names and not needs_email_title)):
        return None
    email = _address_column(titles, found["email"], below)
    if email is None or not (names or is_canvas or email in found["email"]):
        return None
    is_sortable = is_canvas or any(titles[at] == "sortablename" for at in names)
    return Columns(number, email, [column for column in names if column != email], is_sortable)


def words_of(cell: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", unicodedata.normalize("NFKC", cell[:80]).casefold())


def roles_of(cells: list[str]) -> dict[str, list[int]]:
    """The columns of each role. A remark in brackets is passed over, unless it tells the role."""
    found: dict[str, list[int]] = {role: [] for role in TITLES}
    for column, cell in sorted(enumerate(cells), key=lambda pair: bool(PRONUNCIATION.search(pair[1]))):
        title = "".join(words_of(cell))
        bare = title if SOMEONE_ELSES.search(title) else "".join(words_of(cell.partition("(")[0]))
        if role := next((role for text in (title, bare) for role in TITLES if re.fullmatch(TITLES[role], text)), None):
            found[role].append(column)
    return found


def _address_column(titles: list[str], titled: list[int], below: Rows) -> int | None:
    """The student's own before anyone else's. Canvas has no title for it: there, the login is often an address."""
    counts = [sum("@" in "".join(row[column : column + 1]) for _number, row in below) for column in range(len(titles))]

    def rank(column: int) -> tuple[bool, int]:
        return bool(SOMEONE_ELSES.search(titles[column])), -SEARCHED_ROWS if column in titled else -counts[column]

    return min((column for column, count in enumerate(counts) if count), key=rank, default=None)


def name_columns(found: dict[str, list[int]]) -> list[int]:
    """Beside a family name, "Name" is the given one. Beside a given name, "Nom" is the family's."""
    first, last, name, person = (found[role][:1] for role in ("first", "last", "name", "person"))
    last += found["second_last"][:1]
    if first and last:
        return first + last
    return (name + last if last else first + name) or person
