"""Names the place of a mistake in a site file: its key, and its line."""

import re
import tomllib
from bisect import bisect_left
from typing import Any

from pydantic_core import ErrorDetails

# For one entry of several lines, how often a line that may be its last is tried.
MAX_TRIES = 200
# For each of pydantic's types of error, in TOML's terms.
EXPECTED = {
    "string_type": "text in quotes",
    "int_type": "a whole number",
    "bool_type": "true or false",
    "list_type": "a list",
    "dict_type": "a table",
    "model_type": "a table",
    "missing": "this key, which is missing",
}
HINTS: dict[tuple[str, type], str] = {
    ("a list", dict): "; a heading for each entry has [[double brackets]]",
    ("a table", list): "; its heading has [single brackets]",
}

Path = list[str | int]


class SiteFileError(Exception):
    """`where` is such as clusters[1].port, and counts from 1."""

    def __init__(self, where: str, message: str, key: str = "") -> None:
        super().__init__(f"{where or 'the file'}: {message}")
        self.message = message
        self.others: list[SiteFileError] = []
        parts = re.findall(r"\[(\d+)\]|([^.\[]+)", where)
        self.path: Path = [name or int(number) - 1 for number, name in parts]
        if key:
            self.path.append(key)

    @classmethod
    def of_all(cls, errors: list[ErrorDetails]) -> "SiteFileError":
        first, *others = map(cls.of, errors)
        first.others = others
        return first

    @classmethod
    def of(cls, error: ErrorDetails) -> "SiteFileError":
        path, context = list(error["loc"]), error.get("ctx", {})
        if error["type"] == "unknown_key":
            return cls(_spelled(path), error["msg"], context["key"])
        if error["type"] == "at_key":
            path.append(context["key"])
        if error["type"] == "string_type" and isinstance(path[-1], int):
            return cls(_spelled(path[:-1]), "expected a list of names in quotes")
        if isinstance(error["input"], str) and isinstance(path[-1], int):
            path.pop()  # An entry of a list of texts is found by its list.
        return cls(_spelled(path), _in_words(error))

    def line_in(self, text: str) -> int | None:
        """tomllib keeps no positions, so this finds the shortest start of the file that has the place."""
        lines = text.removeprefix("\ufeff").split("\n")
        ends = _ends_of_entries(lines)

        def depth_at(end: int) -> int:
            return _depth(tomllib.loads("\n".join(lines[:end]) + "\n"), self.path)

        if ends[-1] != len(lines) or not (deepest := depth_at(ends[-1])):
            return None
        return ends[bisect_left(ends, deepest, key=depth_at) - 1] + 1


def _ends_of_entries(lines: list[str]) -> list[int]:
    """Each count of lines that does not end inside a value of several lines, from 0."""
    ends, tries = [0], 0
    for count, line in enumerate(lines, 1):
        if tries and not any(closer in line for closer in ("]", '"""', "'''")):
            continue
        try:
            tomllib.loads("\n".join(lines[ends[-1] : count]) + "\n")
        except tomllib.TOMLDecodeError:
            tries += 1
            if tries > MAX_TRIES:
                break
        else:
            ends.append(count)
            tries = 0
    return ends


def _spelled(path: Path) -> str:
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")


def _in_words(error: ErrorDetails) -> str:
    if expected := EXPECTED.get(error["type"]):
        return f"expected {expected}{HINTS.get((expected, type(error['input'])), '')}"
    if error["type"] == "literal_error":
        return f"expected one of {error['ctx']['expected']}"
    return error["msg"].removeprefix("Value error, ")


def _depth(value: Any, path: Path) -> int:
    try:
        return 1 + _depth(value[path[0]], path[1:])
    except (LookupError, TypeError):
        return 0
