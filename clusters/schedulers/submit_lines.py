"""How a job was submitted from a shell: what the scheduler recorded, and the ways in which that can be read.

Both schedulers record the command line with its words joined by spaces and its quotes gone. So `-J my run.sh x` may
be a job named "my", or one named "my run.sh", and one line has several readings.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

MAX_SPLITS = 12
MAX_WORDS_IN_A_PATH = 5


@dataclass(frozen=True, kw_only=True)
class SubmitRecord:
    """Each part is empty or None where the scheduler did not keep it, or no longer does."""

    line: str = ""
    command: str = ""
    """The script's path and its arguments, as the queue shows them."""
    script: bytes | None = None
    variables: Mapping[str, str] | None = None
    directory: str = ""
    """Where the submit command ran, which need not be where the job did."""
    is_early: bool = False
    """Accounting runs behind the queue, and does not have the command line yet."""


@dataclass(frozen=True)
class Given:
    """One option of a command line."""

    name: str
    """In full, with its hyphens."""
    value: str | None = None
    is_text: bool = False
    """Its value may hold spaces."""

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}{'=' if self.name[:2] == '--' else ' '}{self.value}"


@dataclass(frozen=True, kw_only=True)
class Invocation:
    """One reading of a command line."""

    options: Sequence[Given] | None = None
    """None if they were not recorded."""
    path: str = ""
    arguments: Sequence[str] = ()
    script: str = ""
    """Where the line names no file, but holds the job's commands itself."""
    name: str = ""
    """What the job would be named, unless its script says otherwise."""
    chdir: str = ""
    is_interactive: bool = False
    unquoted: str = ""
    """Words that may have been quoted together."""
    maybe_options: str = ""
    """The end of a command, which may have been options of the submit command instead."""


OptionReader = Callable[[str, Iterator[str]], list[Given]]
"""Gives the options in a word, and takes the next word if the last needs a value. Gives none for any other word."""


def splits(text: str, read_options: OptionReader) -> list[tuple[list[Given], list[str]]]:
    """The options and the remaining words, for each place where the options may end. The earliest comes first."""
    return list(islice(_splits(text.split(" ") if text else [], read_options), MAX_SPLITS))


def _splits(words: list[str], read_options: OptionReader) -> Iterator[tuple[list[Given], list[str]]]:
    options: list[Given] = []
    remaining = list(reversed(words))
    while remaining:
        word = remaining.pop()
        if found := read_options(word, iter(lambda: remaining.pop() if remaining else "", None)):
            options += found
            continue
        yield list(options), [word, *reversed(remaining)]
        if word == "--" or not (options and options[-1].is_text):
            return
        options[-1] = replace(options[-1], value=f"{options[-1].value} {word}")
    yield options, []


def paths_in(words: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
    """The script's path and its arguments, for each place where the path may end."""
    for end in range(1, min(len(words), MAX_WORDS_IN_A_PATH) + 1):
        yield " ".join(words[:end]), words[end:]


def value_of(options: Sequence[Given], name: str) -> str:
    return next((given.value or "" for given in reversed(options) if given.name == name), "")
