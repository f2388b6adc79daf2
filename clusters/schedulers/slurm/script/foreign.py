"""#PBS and #BSUB lines. sbatch translates them, even below the first command, and they beat #SBATCH."""

import re
from collections.abc import Iterator
from functools import partial

from clusters.schedulers.lines import Line, Word, lines_of
from clusters.schedulers.slurm.script.fields import BY_OPTION, FIELDS
from clusters.schedulers.slurm.script.header import Directive, Header
from clusters.schedulers.slurm.script.words import words_of

SEARCHED_LINES = 100
PBS_LETTERS = {
    "N": "job-name",
    "q": "partition",
    "A": "account",
    "o": "output",
    "e": "error",
    "J": "array",
    "t": "array",
}
PBS_RESOURCES = {"walltime": "time", "mem": "mem", "nodes": "nodes", "select": "nodes"}


def translate(header: Header) -> dict[str, Directive]:
    """Reports such lines, and gives the commonest #PBS options as sbatch would take them."""
    lines = list(_foreign_lines(header.script))
    if not lines:
        return {}
    marker = lines[0].text.split()[0][:5]
    header.problems.warn(
        lines[0].number, "foreign_directive", partial(_commented_out, header.script, lines), marker=marker
    )
    translated: dict[str, Directive] = {}
    for line in lines:
        words = iter(words_of(line, len("#PBS"))[0] if line.text.startswith("#PBS") else ())
        for word in words:
            letter = word.text[1:2] if word.text.startswith("-") else ""
            if letter in PBS_LETTERS or letter == "l":
                value = word.text[2:] or next(words, word).text
                translated |= {
                    option: _directive(header, option, text, word) for option, text in _options(letter, value)
                }
    return translated


def _foreign_lines(script: str) -> Iterator[Line]:
    others = 0
    for line in lines_of(script):
        others += not line.text.startswith("#")
        if others > SEARCHED_LINES:
            return
        if line.text.startswith(("#PBS", "#BSUB")):
            yield line


def _options(letter: str, value: str) -> Iterator[tuple[str, str]]:
    if letter == "l":
        pairs = [
            (PBS_RESOURCES[name], text)
            for name, text in re.findall(r"(?:^|[,:])(\w+)=([\w:]+?)(?=,|:[a-z]|$)", value[:500])
            if name in PBS_RESOURCES
        ]
    else:
        pairs = [(PBS_LETTERS[letter], value)]
    for option, text in pairs:
        try:
            FIELDS[BY_OPTION[option]].read(text)
        except ValueError:
            continue
        yield option, text


def _directive(header: Header, option: str, value: str, word: Word) -> Directive:
    return Directive(header.table.by_name[option], value, word, "")


def _commented_out(script: str, lines: list[Line]) -> str:
    numbers = {line.number for line in lines}
    return "\n".join(("#" if line.number in numbers else "") + line.text for line in lines_of(script))
