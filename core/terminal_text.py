"""What a program printed for a terminal, as text for a page."""

import re

NUL_SIGN = "\N{SYMBOL FOR NULL}"
# Colours and cursor moves; titles and links; the short ones, as from tput. Any may be cut off by the end of a read.
ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*(?:[@-~]|\Z)|\][^\x07\x1b\n]*\x07?|[ -/]*(?:[0-~]|\Z))")


def on_screen(data: bytes) -> str:
    """Without colour codes."""
    return redrawn(ESCAPE.sub("", data.decode(errors="replace")))


def redrawn(text: str) -> str:
    """With only the last state of each progress bar. A run of NUL bytes is one sign."""
    lines = re.sub("\0+", NUL_SIGN, text).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
