"""From a file's bytes to its tables, alike for the command and the console."""

import re
import tomllib
import unicodedata
from typing import Any, NamedTuple

from django.utils.text import normalize_newlines


class Mistake(NamedTuple):
    line: int | None
    message: str


class Unreadable(Exception):
    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.mistake = Mistake(line, message)


def decode(content: bytes) -> str:
    """TOML is UTF-8 by its specification."""
    try:
        return normalize_newlines(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise Unreadable("this is not UTF-8 text. Save it as UTF-8.", line) from None


def parse(text: str) -> dict[str, Any]:
    try:
        document = tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise _not_toml(str(error), text) from None
    except (RecursionError, ValueError):
        raise Unreadable("it has a number that is too long, or lists that are nested too deeply.") from None
    if not document:
        raise Unreadable("it describes nothing. See examples/site.toml.")
    return document


def _not_toml(message: str, text: str) -> Unreadable:
    place = re.search(r"\(at line (\d+), column (\d+)", message)
    line = int(place[1]) if place else text.rstrip("\r\n").count("\n") + 1  # Otherwise it is at the end.
    found = text.split("\n")[line - 1][int(place[2]) - 1 :][:1] if place else ""
    if not found.isascii():  # As from a word processor or a web page.
        message += f". The character there is {unicodedata.name(found, ascii(found))}"
    if "Invalid value" in message:
        message += '. Text goes in "straight quotes"; true and false are in lower case.'
    return Unreadable(message, line)
