"""Gives edited text back the line ends and the byte-order mark that a browser's text field loses."""

import re
from collections import Counter

BOM = "\ufeff"
LINE_END = re.compile(r"(\r\n|\r|\n)")


def as_in(original: str, edited: str) -> str:
    """A line that was kept, or changed where it stood, ends as it did. A new one ends as most do."""
    (old_lines, ends), (lines, _ends) = _split(original), _split(edited)
    usual = _usual(ends)
    end_of = {new: ends[old] for new, old in _pairs(old_lines, lines).items() if 0 <= old < len(ends)}
    text = "".join(line + end_of.get(index, usual) for index, line in enumerate(lines[:-1])) + lines[-1]
    return BOM + text if original.startswith(BOM) else text


def for_unix(text: str) -> str:
    return "\n".join(_split(text)[0])


def _usual(ends: list[str]) -> str:
    """Beside other line ends, a CR alone redraws a progress bar, so it does not count."""
    if set(ends) == {"\r"}:
        return "\r"
    return "\r\n" if ends.count("\r\n") > ends.count("\n") else "\n"


def _split(text: str) -> tuple[list[str], list[str]]:
    """The last line has no end, and is empty if the text closes with one."""
    parts = LINE_END.split(text.removeprefix(BOM))
    return parts[::2], parts[1::2]


def _pairs(old: list[str], new: list[str]) -> dict[int, int]:
    """Which old line each new one was, by Heckel's method. difflib would take minutes over a long log.

    Lines that occur once in each are paired, then their equal neighbours, then whatever stands in the same place.
    """
    old_counts, new_counts = Counter(old), Counter(new)
    single = {line: index for index, line in enumerate(old) if old_counts[line] == new_counts[line] == 1}
    pairs = {-1: -1, len(new): len(old)} | {index: single[line] for index, line in enumerate(new) if line in single}
    free = set(range(len(old))) - set(pairs.values())
    for step, must_be_equal in ((1, True), (-1, True), (1, False)):
        for index in range(len(new))[::step]:
            if index in pairs or index - step not in pairs:
                continue
            partner = pairs[index - step] + step
            if partner in free and (old[partner] == new[index] or not must_be_equal):
                pairs[index] = partner
                free.remove(partner)
    return pairs
