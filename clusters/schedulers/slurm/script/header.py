"""Finds a script's directives, with the place of each, as sbatch's use of getopt_long would."""

import difflib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from clusters.schedulers import typography
from clusters.schedulers.lines import Line, Word, after_shebang, lines_of
from clusters.schedulers.scripts import MAX_COMPONENTS, Flavour, Problems, Severity, after_directive, splice
from clusters.schedulers.slurm.script.options import ALIASES, Option, Takes, table_for
from clusters.schedulers.slurm.script.words import SEPARATOR, quote, words_of

MAGIC = re.compile(r"#SBATCH|#SLURM")
SIZE_LINE = re.compile(r"#YBATCH[ \t]+-r[ \t]*([^\s#]+)")


@dataclass(frozen=True)
class Directive:
    option: Option
    value: str
    word: Word
    prefix: str
    """What stands before the value in `word`: `--time=`, `-t`, or `-Ht` where letters are bundled."""
    value_word: Word | None = None

    @property
    def name(self) -> str:
        return ALIASES.get(self.option.name, self.option.name)

    @property
    def line(self) -> Line:
        return self.word.line


@dataclass
class Section:
    """The directives of one component."""

    separator: Line | None = None
    lines: list[Line] = field(default_factory=list)
    directives: list[Directive] = field(default_factory=list)
    size: tuple[Line, re.Match[str]] | None = None
    unfinished: Line | None = None
    """Its last option has no value, and would take the first word of a directive that was put after it."""


class Header:
    def __init__(self, script: str, flavour: Flavour) -> None:
        self.script, self.table = script, table_for(flavour)
        self.problems = Problems()
        self.sections = [Section()]
        self.body_offset = len(script)
        self.unreadable: set[int] = set()
        """The lines that have had their error."""
        words: list[list[Word]] = [[]]
        for line in lines_of(script):
            if line.is_command:
                self.body_offset = line.start
                break
            if magic := MAGIC.match(line.text):
                if SEPARATOR.match(line.text, magic.end()):
                    if len(self.sections) == MAX_COMPONENTS:
                        self.problems.error(line.number, "too_many_components", most=MAX_COMPONENTS)
                        continue
                    self.sections.append(Section(separator=line))
                    words.append([])
                self.sections[-1].lines.append(line)
                words[-1] += self._split(line, magic.end())
            elif size := SIZE_LINE.match(line.text):
                self.sections[-1].lines.append(line)
                self.sections[-1].size = line, size
        for section, section_words in zip(self.sections, words, strict=True):
            # One list for the whole component: an option may take its value from the next line.
            remaining = iter(section_words)
            for word in remaining:
                section.directives += self._read(word, remaining, section)

    def end_of(self, index: int) -> int:
        """Where a new directive of this component goes."""
        if lines := self.sections[index].lines:
            return after_directive(self.script, lines[-1].end)
        return after_shebang(self.script)

    def _split(self, line: Line, position: int) -> list[Word]:
        words, stop = words_of(line, position)
        if character := typography.misplaced(words):
            self.problems.error(line.number, "pasted_character", self._retyping(line), character=character)
            self.unreadable.add(line.number)
        elif any(self.script[word.start : word.end] == "=" for word in words[1:-1]):
            fix = partial(
                splice, self.script, line.start, line.end, re.sub(r"(?<![ \t])[ \t]++=[ \t]+", "=", line.text)
            )
            self.problems.error(line.number, "spaced_equals", fix)
            self.unreadable.add(line.number)
        elif stop and stop.code == "ignored_rest":
            self.problems.warn(line.number, stop.code, text=self.script[stop.offset : line.end].strip()[:60])
        elif stop:
            self.problems.error(line.number, stop.code)
            self.unreadable.add(line.number)
        return words

    def _retyping(self, line: Line) -> Callable[[], str] | None:
        has_room = self.problems.has_room(Severity.ERROR)
        typed = typography.as_typed(line.text, self.table.candidates) if has_room else line.text
        return partial(splice, self.script, line.start, line.end, typed) if typed != line.text else None

    def _read(self, word: Word, remaining: Iterator[Word], section: Section) -> Iterator[Directive]:
        text = word.text
        if text.startswith("--") and text != "--":
            typed, equals, value = text[2:].partition("=")
            found = self.table.candidates(typed)
            if len(found) != 1:
                self._unknown(word, typed, found)
            elif equals and found[0].takes is Takes.NOTHING:
                self._error(word, "unexpected_value", f"--{typed}", option=f"--{found[0].name}")
            elif equals or found[0].takes is not Takes.VALUE:
                yield Directive(found[0], value, word, f"--{typed}=")
            else:
                yield from self._with_next_word(found[0], word, remaining, section)
        elif text.startswith("-") and text != "-" and text != "--":
            yield from self._read_letters(word, remaining, section)
        elif text != "--":
            self._stray(word, section)

    def _read_letters(self, word: Word, remaining: Iterator[Word], section: Section) -> Iterator[Directive]:
        for end, letter in enumerate(word.text[1:20], 2):
            option, prefix, rest = self.table.by_letter.get(letter), word.text[:end], word.text[end:]
            if option is None:
                self._unknown(word, word.text[1:].partition("=")[0], [])
                return
            if option.takes is Takes.VALUE and not rest:
                yield from self._with_next_word(option, word, remaining, section)
                return
            if option.takes is not Takes.NOTHING:
                self._warn_of_one_hyphen(word)
                yield Directive(option, rest, word, prefix)
                return
            yield Directive(option, "", word, prefix)

    def _with_next_word(
        self, option: Option, word: Word, remaining: Iterator[Word], section: Section
    ) -> Iterator[Directive]:
        value = next(remaining, None)
        if value is None or (value.line != word.line and value.text.startswith("-")):
            self._error(word, "missing_value", None, option=word.text)
        if value:
            yield Directive(option, value.text, word, word.text, value)
        else:
            section.unfinished = word.line

    def _warn_of_one_hyphen(self, word: Word) -> None:
        """-partition=gpu is read as -p artition=gpu."""
        if word.text[1:].partition("=")[0] in self.table.by_name:
            fix = partial(splice, self.script, word.start, word.start, "-")
            self.problems.warn(
                word.line.number, "one_hyphen", fix, word=word.text, letter=word.text[:2], rest=word.text[2:]
            )

    def _unknown(self, word: Word, typed: str, found: list[Option]) -> None:
        if word.line.number in self.unreadable or not self.problems.has_room(Severity.ERROR):
            return
        shown, equals, value = word.text.partition("=")
        names = [option.name for option in found]
        if names:
            self._error(word, "ambiguous_option", None, option=shown, choices=", ".join(f"--{n}" for n in names[:8]))
        elif near := difflib.get_close_matches(typed[:40].lower().replace("_", "-"), self.table.by_name, 1, 0.66):
            mended = f"--{near[0]}" + (f"={quote(value)}" if equals and value and "\r" not in value else "")
            self._error(word, "misspelt_option", mended, option=shown, nearest=f"--{near[0]}")
        else:
            self._error(word, "unknown_option", None, option=shown)
        self.unreadable.add(word.line.number)

    def _stray(self, word: Word, section: Section) -> None:
        before = section.directives[-1] if section.directives else None
        raw = self.script[word.start : word.end]
        if word.text.partition("=")[0] in self.table.by_name:
            self._error(word, "missing_hyphens", f"--{raw}", word=word.text)
        elif before and before.line == word.line and before.value and word.line.number not in self.unreadable:
            self.problems.error(word.line.number, "unquoted_space", partial(self._quote_rest, before), word=word.text)
        else:
            self._error(word, "stray_word", None, word=word.text)
        self.unreadable.add(word.line.number)

    def _quote_rest(self, directive: Directive) -> str:
        """Make one value of everything up to the line's next option."""
        first = directive.value_word or directive.word
        texts, end = [directive.value], first.end
        for word in words_of(directive.line, first.end - directive.line.start)[0]:
            if re.match(r"--?[A-Za-z]", word.text):
                break
            texts.append(word.text)
            end = word.end
        prefix = "" if directive.value_word else directive.prefix
        return splice(self.script, first.start, end, prefix + quote(" ".join(texts)))

    def _error(self, word: Word, code: str, mended: str | None, /, **details: object) -> None:
        """One error for each line: the words after a mistake are seldom mistakes of their own."""
        if word.line.number not in self.unreadable:
            fix = partial(splice, self.script, word.start, word.end, mended) if mended else None
            self.problems.error(word.line.number, code, fix, **details)
