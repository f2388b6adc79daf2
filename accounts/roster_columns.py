"""Finds a roster's header, and which of its columns hold names and addresses."""

import re
from dataclasses import dataclass

from anyascii import anyascii

SEARCHED_ROWS = 50
# Matched against a title's Latin letters alone: "E-mail:" is email, "Имя" is imya and "氏名" is shiming.
TITLES = {
    "email": r".*mail.*|.*correio.*|.*correo.*|.*courriel.*|adresseelectronique|.*pochta.*|.*meru.*",
    "first": r"(students?)?((first|given|preferred)(names?)?|forenames?)|primeironome|prenoms?|vornamen?|ming",
    "last": r"(students?)?((last|family)(names?)?|surnames?)|sobrenomes?|apelidos?|(primer)?apellidos?|apellidopaterno"
    r"|nomdefamille|nachname|familienname|familiya|xing",
    "second_last": r"segundoapellido|apellidomaterno",
    "name": r"((full|display|students?|person)?names?|nome|nombres?|nom|imya)"
    r"(completo|complet|d[oa]alun[oa]|d[oa]estudante|yapellidos?|esobrenome|etprenom)?"
    r"|apellidosynombres?|fio|shiming|mingqian",
    "person": r"students?|alun[oa]|estudante",
}
FAMILY_NAME_FIRST = re.compile("[\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]+")  # Kana, Han and Hangul.
SOMEONE_ELSES = r"teacher|supervisor|advis|tutor|instructor|professor|orientador|parent|guardian|personal|altern|second"


@dataclass(frozen=True)
class Columns:
    row: int
    email: int
    names: list[int]

    @property
    def score(self) -> tuple[int, int]:
        return len(self.names), self.email

    def read(self, cells: list[str]) -> tuple[str, str]:
        """The name, and the cell with the address."""
        padded = cells + [""] * max([self.email, *self.names, 1])
        parts = [padded[index] for index in self.names if padded[index]]
        if FAMILY_NAME_FIRST.fullmatch("".join(parts)):
            parts.reverse()
        return " ".join(parts), padded[self.email]


def find_header(rows: list[tuple[int, list[str]]]) -> Columns | None:
    """The best row that has a title for addresses, and is followed by one in that column."""
    candidates = []
    for index, (number, cells) in enumerate(rows[:SEARCHED_ROWS]):
        if any("@" in cell for cell in cells):
            continue
        titles = [re.sub(r"[^a-z]", "", anyascii(cell[:80]).lower()) for cell in cells]
        found = {
            role: [column for column, title in enumerate(titles) if re.fullmatch(pattern, title)]
            for role, pattern in TITLES.items()
        }
        below = [row for _number, row in rows[index + 1 : index + SEARCHED_ROWS]]
        with_addresses = [
            c for c in found["email"] if not below or any("@" in "".join(row[c : c + 1]) for row in below)
        ]
        if with_addresses:
            email = min(with_addresses, key=lambda column: bool(re.search(SOMEONE_ELSES, titles[column])))
            if re.search(SOMEONE_ELSES, titles[email]) and below:
                email = next((c for c, cell in enumerate(below[0]) if "@" in cell and c not in found["email"]), email)
            candidates.append(Columns(number, email, _name_columns(found)))
    return max(reversed(candidates), key=lambda columns: len(columns.names), default=None)


def _name_columns(found: dict[str, list[int]]) -> list[int]:
    """Beside a family name, "Name" is the given one. Beside a given name, "Nom" is the family's."""
    first, last, name, person = (found[role][:1] for role in ("first", "last", "name", "person"))
    last += found["second_last"][:1]
    if first and last:
        return first + last
    return (name + last if last else first + name) or person
