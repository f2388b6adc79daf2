import re

from tests.support import ROOT

PACKAGES = (
    "accounts",
    "adoption",
    "allocations",
    "clusters",
    "core",
    "files",
    "gateway",
    "interactive",
    "jobs",
    "portal",
    "storage",
)


def possessive_groups(line):
    """How each group begins that is repeated possessively."""
    opened = []
    for token in re.finditer(r"\\.|\(|\)((?:[*+?]|\{[\d,]+\})\+)?", line):
        if token[0] == "(":
            opened.append(line[token.start() :][:3])
        elif token[0][0] == ")":
            start = opened.pop() if opened else ""
            yield from [start] if token[1] else []


def test_a_group_that_is_repeated_possessively_is_atomic():
    """Debian 12's Python 3.11.2 keeps what a failed repeat of any other kind of group had read."""
    lines = (line for name in PACKAGES for file in (ROOT / name).rglob("*.py") for line in file.read_text().split("\n"))
    assert {start for line in lines if "+" in line for start in possessive_groups(line)} == {"(?>"}
