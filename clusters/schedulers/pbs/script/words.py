"""Finds directives and splits them into words, by qsub's rules: a shell's quotes, and no comments."""

import re
from collections.abc import Iterator

from clusters.schedulers.lines import Line, Word, lines_of

MAGIC = re.compile(r"[ \t\v\f\r]*+#PBS")
WORD = re.compile(r"""(?>\s|\\\n)*+((?>"[^"]*+"|'[^']*+'|\\\n(?=\S)|\\.|[^\s"'\\])*+)""", re.ASCII)
PIECE = re.compile(r""""([^"]*)"|'([^']*)'|\\(.)""")
PLAIN = re.compile(r"[\w%+,./:=@^*?!~$\[\]()-]+", re.ASCII)


def header_lines(script: str) -> Iterator[Line]:
    """Up to and including the first command. A directive that ends in a backslash takes in the next line."""
    lines = lines_of(script)
    for line in lines:
        last = line
        while MAGIC.match(line.text) and _is_continued(last.text) and (following := next(lines, None)):
            last = following
        yield line if last is line else line._replace(text=script[line.start : last.end])
        if is_command(line):
            return


def is_command(line: Line) -> bool:
    return line.is_command and not line.text.startswith(":")


def words_of(line: Line) -> tuple[list[Word], bool]:
    """Also whether a quote was left open."""
    words, position = [], line.text.index("#PBS") + len("#PBS")
    while (match := WORD.match(line.text, position)) and match[1]:
        position = match.end()
        text = PIECE.sub(lambda piece: piece[piece.lastindex or 0], match[1].replace("\\\n", ""))
        words.append(Word(text, line.start + match.start(1), line.start + position, line))
    return words, bool(match and line.text[match.end() :].startswith(("'", '"')))


def quote(value: str) -> str:
    if not value or re.search(r"[\n\r\0]", value):
        raise ValueError("A directive cannot hold a line break, or nothing.")
    return value if PLAIN.fullmatch(value) else '"' + value.replace('"', '"\\""') + '"'


def _is_continued(text: str) -> bool:
    return (len(text) - len(text.rstrip("\\"))) % 2 == 1
