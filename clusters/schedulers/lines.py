"""A script's lines and words, each with its place."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

SPACE = " \t\v\f\r"
HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?[ \t]*+["'\\]?([A-Za-z_]\w*)""")


class Line(NamedTuple):
    number: int
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_command(self) -> bool:
        return self.text.lstrip(SPACE)[:1] not in ("", "#")


class Word(NamedTuple):
    text: str
    start: int
    end: int
    line: Line


def lines_of(script: str) -> Iterator[Line]:
    start = 0
    for number, text in enumerate(script.split("\n"), 1):
        yield Line(number, start, text)
        start += len(text) + 1


def own_lines(script: str) -> Iterator[Line]:
    """Not those of a here-document, which may well be another job's script."""
    terminator = None
    for line in lines_of(script):
        if terminator:
            terminator = None if line.text.strip() == terminator else terminator
        else:
            yield line
            if "<<" in line.text and line.is_command and (opening := HERE_DOCUMENT.search(line.text)):
                terminator = opening[1]


def after_shebang(script: str) -> int:
    return (script.find("\n") + 1 or len(script)) if script.startswith("#!") else 0


def without_lines(script: str, lines: Iterable[Line], keep: Callable[[Line], str] = lambda line: "") -> str:
    """`lines` are in order. `keep` gives what is to stand in the place of each."""
    parts, position = [], 0
    for line in lines:
        parts += [script[position : line.start], keep(line)]
        position = line.end + 1
    return "".join(parts) + script[position:]
