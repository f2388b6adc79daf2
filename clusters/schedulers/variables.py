"""Finds the variables that a script reads and sets. It may be in any language, so this is by their look alone."""

import re
from collections.abc import Iterator

NAME = re.compile(r"(?P<sign>\$\{?[#!]?)?\b(?P<name>[A-Z][A-Z0-9_]{3,70}+)\b", re.ASCII)
ASSIGNMENT = re.compile(
    r"(?:^|[;&|(]|\b(?:export|local|readonly|declare|typeset|then|do|else|set|let)(?: -\w+)? )[ \t]*+(\w++) ?=(?!=)",
    re.MULTILINE | re.ASCII,
)
BEFORE_FILE_NAME = ("/", ".", ">", "> ")
AFTER_FILE_NAME = re.compile(r"/|\.\w")
LONGEST_SUM = 200


def is_variable(found: re.Match[str]) -> bool:
    """Without a $, it is one in arithmetic, or if it has an underscore and is not part of a file's name."""
    before = found.string[max(found.start() - LONGEST_SUM, 0) : found.start()].rpartition("\n")[2]
    if found["sign"] or before.rfind("((") > before.rfind("))"):
        return True
    is_file = before.endswith(BEFORE_FILE_NAME) or AFTER_FILE_NAME.match(found.string, found.end())
    return "_" in found["name"] and not is_file


def mentions(text: str) -> Iterator[str]:
    return (found["name"] for found in NAME.finditer(text) if is_variable(found))


def assigned(text: str) -> set[str]:
    return set(ASSIGNMENT.findall(text))


def own(script: str) -> set[str]:
    """Those that the script sets at its margin before it reads them, so that the scheduler's value plays no part."""
    read, found = set[str](), set[str]()
    for line in script.split("\n"):
        if not line.lstrip().startswith("#"):
            setting = re.match(r"(?:export )?(\w++)=", line)
            read.update(mentions(line[setting.end() :] if setting else line))
            if setting and setting[1] not in read:
                found.add(setting[1])
    return found
