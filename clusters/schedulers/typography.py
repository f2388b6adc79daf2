"""What a web page or a word processor makes of a hyphen, a space and a quote."""

import re
from collections.abc import Callable, Iterable

from clusters.schedulers.lines import Word

MAX_RETYPED = 2000  # Each quote that is never closed is read to the end of the line.
QUOTED = r"""(?:"(?>\\.|[^"\\])*+"|'(?>\\.|[^'\\])*+')"""
DASHES, SPACES, INVISIBLE = "\u2010-\u2015\u2212", "\u00a0\u2007\u202f\u3000", "\u200b\ufeff"
OPENING, CLOSING = "\u2018\u201c", "\u2019\u201d"
TYPESET = re.compile(f"[{DASHES}{SPACES}{INVISIBLE}{OPENING}{CLOSING}]")
STRAY_SPACE = re.compile(f"[{SPACES}{INVISIBLE}]$|[{SPACES}][-{DASHES}]")
OPTION_START = re.compile(rf"(?<=\s)[-{DASHES}]{{1,3}}([A-Za-z][\w{DASHES}-]*)")
CURLY_VALUE = re.compile(rf"(?<=[\s=])[{OPENING}](.{{0,500}}?)[{CLOSING}](?=\s|$)")


def misplaced(words: Iterable[Word]) -> str | None:
    """In a value such characters are text. They are mistakes at a word's edges, or in an option's name."""
    for word in words:
        if word.text.isascii():
            continue
        name, _, value = word.text.partition("=")
        is_bare = word.end - word.start == len(word.text)
        if is_bare and (space := STRAY_SPACE.search(word.text)):
            return space[0][0]
        if word.text.startswith("--"):
            suspect = name + (value[0] if is_bare and value.startswith(tuple(OPENING)) else "")
        else:
            suspect = word.text[: 3 if word.text[0] == "-" else 1] if is_bare else ""
        if found := TYPESET.search(suspect):
            return found[0]
    return None


def as_typed(line: str, is_long_option: Callable[[str], object] = lambda name: False) -> str:
    """Quoted values and the trailing comment stay as they are."""

    def option(match: re.Match[str]) -> str:
        if match[0].isascii():
            return match[0]
        name = re.sub(f"[{DASHES}]", "-", match[1])
        return ("--" if len(name) > 1 and is_long_option(name) else "-") + name

    def retype(text: str) -> str:
        text = re.sub(f"[{INVISIBLE}]", "", re.sub(f"[{SPACES}]", " ", text))
        return CURLY_VALUE.sub(r'"\1"', OPTION_START.sub(option, text))

    if len(line) > MAX_RETYPED:
        return line
    parts = re.split(rf"({QUOTED}|(?<!^)#.*)", line)
    return "".join(part if index % 2 else retype(part) for index, part in enumerate(parts))
