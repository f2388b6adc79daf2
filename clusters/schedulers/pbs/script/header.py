"""Finds what a script's directives set, with the place of each, as qsub's use of getopt would."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from clusters.schedulers import typography
from clusters.schedulers.lines import Line, Word, after_shebang
from clusters.schedulers.pbs.script import names
from clusters.schedulers.pbs.script.words import MAGIC, header_lines, is_command, quote, words_of
from clusters.schedulers.scripts import Problems, after_directive, splice

WITH_VALUE, FLAGS = "aAcCejJklmMNopPqrRSuvW", "fGhIVXz"
TORQUE_WITH_VALUE, TORQUE_FLAGS = "bdDFLtTw", "nx"
# The items of -l may hold quoted commas, and those of -W bare ones.
ITEMS = {
    "l": re.compile(r"""(?>"[^"]*+"|'[^']*+'|[^,])++"""),
    "W": re.compile(r"[^,]++(?>,(?!\s*+\w++\s*+=)[^,]*+)*+"),
}


@dataclass(frozen=True)
class Directive:
    letter: str
    value: str
    word: Word
    prefix: str
    """What stands before the value in `word`: `-l`, or `-Vl` where letters are bundled."""
    value_word: Word | None = None


@dataclass(frozen=True)
class Setting:
    key: str
    """Such as `-N`, `-W depend`, or for a resource just `walltime`."""
    value: str
    directive: Directive
    span: tuple[int, int]
    """Where it is in the directive's value, with its name."""

    @property
    def line(self) -> int:
        return self.directive.word.line.number

    @property
    def is_resource(self) -> bool:
        return self.directive.letter == "l"


class Header:
    def __init__(self, script: str) -> None:
        self.script, self.problems = script, Problems()
        self.settings: dict[str, list[Setting]] = defaultdict(list)
        self.title: Line | None = None
        self.unreadable: set[int] = set()
        """The lines that have had their error."""
        self.first_line, self.end, self.body_offset = 0, after_shebang(script), len(script)
        for line in header_lines(script):
            if is_command(line):
                self.body_offset = line.start
            elif line.text.startswith(names.TITLE):
                self.title = line
            elif MAGIC.match(line.text):
                self.first_line, self.end = self.first_line or line.number, after_directive(script, line.end)
                for directive in self._read(line):
                    for setting in _settings(directive):
                        self.settings[setting.key].append(setting)

    def get(self, key: str) -> Setting | None:
        """Of a repeated option the last counts, but of a repeated resource the first."""
        given = self.settings.get(key)
        return (given[0] if given[0].is_resource else given[-1]) if given else None

    def value(self, key: str) -> str | None:
        return setting.value if (setting := self.get(key)) else None

    @property
    def in_force(self) -> list[Setting]:
        return [setting for key in self.settings if (setting := self.get(key))]

    def _read(self, line: Line) -> Iterator[Directive]:
        words, is_open = words_of(line)
        if character := typography.misplaced(words):
            self._error(line, "pasted_character", typography.as_typed(line.text), character=character)
        remaining, last = iter(words), None
        for word in remaining:
            if word.text.startswith("#"):
                cut = word.start - line.start
                return self._error(line, "pbs_trailing_comment", f"{line.text[cut:]}\n{line.text[:cut].rstrip()}")
            if not word.text.startswith("-") or word.text == "-":
                return self._stray(word, last, list(remaining))
            for last in self._read_letters(word, remaining):
                yield last
        if is_open:
            self._error(line, "unmatched_quote")
        return None

    def _read_letters(self, word: Word, remaining: Iterator[Word]) -> Iterator[Directive]:
        for end, letter in enumerate(word.text[1:20], 2):
            prefix, rest = word.text[:end], word.text[end:]
            if letter in FLAGS + TORQUE_FLAGS:
                yield Directive(letter, "", word, prefix)
                continue
            if letter not in WITH_VALUE + TORQUE_WITH_VALUE:
                self._error(word.line, "pbs_unknown_option", option=word.text.partition("=")[0][:60])
            elif rest:
                yield Directive(letter, rest, word, prefix)
            elif value := next(remaining, None):
                yield Directive(letter, value.text, word, prefix, value)
            else:
                self._error(word.line, "missing_value", option=word.text)
            return

    def _stray(self, word: Word, before: Directive | None, rest: list[Word]) -> None:
        line = word.line
        if not (before and before.value):
            return self._error(line, "pbs_stray_word", word=word.text)
        if before.letter in ITEMS:
            # A space inside a list, or a second resource with no comma before it.
            closed_up = re.sub(r"(?<![ \t])[ \t]*+([=,:+])[ \t]*+", r"\1", line.text[:2000])
            closed_up = re.sub(r"(=\S{1,500})[ \t]++(?=\w+=)", r"\1,", closed_up)
            mended = closed_up if len(line.text) < 2000 else None
            return self._error(line, "pbs_spaced_list", mended, word=word.text)
        words = [word, *itertools.takewhile(lambda other: not other.text.startswith(("-", "#")), rest)]
        first, value = before.value_word or before.word, " ".join([before.value, *(other.text for other in words)])
        value, is_name = value.replace("\r", " "), before.letter == "N"
        written = ("" if before.value_word else before.prefix) + quote(names.legal_name(value) if is_name else value)
        mended = splice(line.text, first.start - line.start, words[-1].end - line.start, written)
        mended = f"{names.TITLE}{value}\n{mended}" if is_name else mended
        return self._error(line, "unquoted_space", mended, word=word.text)

    def _error(self, line: Line, code: str, mended: str | None = None, /, **details: object) -> None:
        """One error for each line: the words after a mistake are seldom mistakes of their own."""
        if line.number not in self.unreadable:
            fix = partial(splice, self.script, line.start, line.end, mended) if mended and mended != line.text else None
            self.problems.error(line.number, code, fix, **details)
            self.unreadable.add(line.number)


def _settings(directive: Directive) -> Iterator[Setting]:
    if directive.letter not in ITEMS:
        yield Setting(f"-{directive.letter}", directive.value, directive, (0, len(directive.value)))
        return
    for item in ITEMS[directive.letter].finditer(directive.value):
        name, _, value = item[0].partition("=")
        key = name.strip().lower()
        yield Setting(key if directive.letter == "l" else f"-W {key}", value.strip(), directive, item.span())
