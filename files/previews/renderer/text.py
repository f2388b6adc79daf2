"""Code and a program's output, as coloured HTML."""

import re
from html import escape

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from core.terminal_text import ESCAPE, redrawn
from files.previews.renderer import MAX_TEXT_CHARACTERS

STYLE = re.compile(r"\x1b\[([\d;]*)m")
# Of 256 colours, or of millions. Their numbers must not be taken for codes of their own.
OTHER_COLOUR = re.compile(r"\b([34])8;(?:5;\d+|2;\d+;\d+;\d+)")
COLOURS = {"1": "red", "2": "green", "3": "yellow", "4": "blue", "5": "magenta", "6": "cyan"}
FORMATTER = HtmlFormatter(nowrap=True, classprefix="code-")


def code(source: str, language: str) -> str:
    try:
        return highlight(_shortened(source), get_lexer_by_name(language), FORMATTER)
    except ClassNotFound:
        return escape(_shortened(source))


def output(text: str) -> str:
    """In the terminal's six plain colours, and with only the last state of each progress bar."""
    pieces, colour = [], ""
    for index, part in enumerate(STYLE.split(_shortened(redrawn(text)))):
        if index % 2:
            colour = _colour_after(part, colour)
        elif shown := escape(ESCAPE.sub("", part)):
            pieces.append(f'<span class="ansi-{colour}">{shown}</span>' if colour else shown)
    return "".join(pieces)


def _colour_after(codes: str, colour: str) -> str:
    for number in OTHER_COLOUR.sub(r"\g<1>9", codes).split(";"):
        if not number.strip("0"):
            colour = ""
        elif re.fullmatch(r"[39]\d", number):
            colour = COLOURS.get(number[1], "")
    return colour


def _shortened(text: str) -> str:
    half = MAX_TEXT_CHARACTERS // 2
    return text if len(text) <= MAX_TEXT_CHARACTERS else f"{text[:half]}\n\n[…]\n\n{text[-half:]}"
