"""Splits a directive into words by sbatch's rules, which are not a shell's."""

import re
from dataclasses import dataclass

from clusters.schedulers.lines import SPACE, Line, Word
from clusters.schedulers.typography import QUOTED

# A backslash escapes even inside single quotes, but never an unquoted space. A bare # ends the line, even mid-word.
WORD = re.compile(rf"""[{SPACE}]*+((?>{QUOTED}|\\[^{SPACE}]?|[^{SPACE}"'#\\])*+)""")
PIECE = re.compile(rf"{QUOTED}|\\.?")
SEPARATOR = re.compile(rf"[{SPACE}]*+(hetjob|packjob)(?=[{SPACE}]|$)", re.IGNORECASE | re.ASCII)
PLAIN = re.compile(r"(?!:|hetjob$|packjob$)[\w%+,./:=@&|*?!~$\[\]()-]+", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class Stop:
    """Why a line was not read to its end: `unmatched_quote`, `leading_colon` or `ignored_rest`."""

    code: str
    offset: int


def words_of(line: Line, position: int) -> tuple[list[Word], Stop | None]:
    words: list[Word] = []
    text = line.text
    while True:
        match = WORD.match(text, position)
        assert match
        raw, start, position = match[1], line.start + match.start(1), match.end()
        if raw.startswith(":"):
            return words, Stop("leading_colon", start)
        if separator := SEPARATOR.match(text, match.start(1)):
            position = separator.end()
        elif text[position : position + 1] in ("'", '"'):
            return words, Stop("unmatched_quote", start)
        elif value := PIECE.sub(_unquote, raw):
            words.append(Word(value, start, line.start + position, line))
            continue
        # A separator or an empty word ends the line as a comment does.
        has_more = text[position:].lstrip(SPACE)[:1] not in ("", "#")
        return words, Stop("ignored_rest", line.start + position) if has_more else None


def quote(value: str) -> str:
    if not value or re.search(r"[\n\r\0]", value):
        raise ValueError("A directive cannot hold a line break, or nothing.")
    return value if PLAIN.fullmatch(value) else '"' + re.sub(r'(["\\])', r"\\\1", value) + '"'


def _unquote(piece: re.Match[str]) -> str:
    text = piece[0]
    return text[1:] if text[0] == "\\" else re.sub(r"\\(.)", r"\1", text[1:-1])
