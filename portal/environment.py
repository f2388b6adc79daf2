"""Reads a site's settings, from the environment or else from settings.env in the data directory."""

import difflib
import os
import re
import zoneinfo
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import environ
from cryptography.fernet import Fernet

T = TypeVar("T")
# As in a shell, a # after a space begins a comment, even where no value comes before it.
LINE = re.compile(
    r"""(?:export\s++)?([A-Z][A-Z0-9_]*)\s*+=(?:\s*+"(.*?)"|\s*+'(.*?)'|(?!\s*+["'])(.*?))(?:(?<!\s)\s++#.*)?"""
)


class WrongSetting(SystemExit):
    """It ends the program with its message and no traceback. The message never has the value, which may be secret."""


class Environment:
    def __init__(self, file: Path) -> None:
        self.file = file
        self.names = {"PORTAL_DATA_DIR"}
        self._in_file: dict[str, tuple[int, str]] = {}
        try:
            lines = file.read_text(encoding="utf-8-sig").splitlines() if file.exists() else []
        except (OSError, UnicodeDecodeError) as error:
            raise WrongSetting(f"{file}: expected a readable file of UTF-8 text. {error}") from None
        for number, line in enumerate(lines, 1):
            if line.strip()[:1] not in ("", "#"):
                if not (match := LINE.fullmatch(line.strip())):
                    raise WrongSetting(f"{file}, line {number}: expected NAME=value, with any quote closed.")
                self._in_file[match[1]] = (number, match[2] or match[3] or (match[4] or "").strip())

    def __call__(self, name: str, read: Callable[[str], T], default: str = "") -> T:
        """`read` raises ValueError for a wrong value, and its docstring says what is expected."""
        self.names.add(name)
        number, in_file = self._in_file.get(name, (0, ""))
        try:
            return read(os.environ.get(name, "").strip() or in_file or default)
        except (ValueError, OSError, RuntimeError):  # The last two from a path, such as ~nobody/logo.png.
            place = "" if os.environ.get(name) else f"{self.file}, line {number}: "
            raise WrongSetting(f"{place}{name}: expected {read.__doc__}") from None

    def refuse_unknown(self) -> None:
        for name, (number, _value) in self._in_file.items():
            if name not in self.names - {"PORTAL_DATA_DIR"}:
                nearest = difflib.get_close_matches(name, self.names, 1, 0.75) if name not in self.names else []
                hint = "".join(f" Did you mean {match}?" for match in nearest)
                raise WrongSetting(f"{self.file}, line {number}: {name} is not a setting of this file.{hint}")


def _require(is_right: object) -> None:
    if not is_right:
        raise ValueError


def whole_number(text: str) -> int:
    """a whole number."""
    _require(text.isdecimal() and len(text) < 10)
    return int(text)


def days(text: str) -> int:
    """a number of days, from 1 to 36500."""
    _require(1 <= int(text) <= 36500)
    return int(text)


def yes_or_no(text: str) -> bool:
    """true or false."""
    return ["", "false", "no", "off", "0", "true", "yes", "on", "1"].index(text.lower()) > 4


def words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def one_of(*choices: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        return choices[[choice.lower() for choice in choices].index(text.lower())]

    read.__doc__ = f"one of {', '.join(choices)}."
    return read


def address(*schemes: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        _require(not text or (text.startswith(schemes) and urlsplit(text).port != 0))
        return text

    read.__doc__ = f"an address that starts with {' or '.join(schemes)}"
    return read


def origin(text: str) -> str:
    """an address with no path, such as https://portal.example.org"""
    parts = urlsplit(address("http://", "https://")(text.rstrip("/")))
    _require(not text or (parts.hostname and re.fullmatch(r"https?://[\w.:\[\]-]+/*", text)))
    return parts.geturl()


def wildcard_origin(text: str) -> str:
    """an address with a wildcard name and no path, such as https://*.apps.example.org"""
    address = text.lower().rstrip("/")
    _require(not text or re.fullmatch(r"(https://\*(\.[a-z0-9-]+)+|http://\*\.localhost)(:\d{1,5})?", address))
    return re.sub(r"^(https://.*):443$|^(http://.*):80$", r"\1\2", address)  # As a browser writes an origin.


def sender(text: str) -> str:
    """an address, such as portal@example.org or Portal <portal@example.org>."""
    _require(re.fullmatch(r"[^<>@]*<[^\s<>@]+@[^\s<>@]+>|[^\s<>@]+@[^\s<>@]+", text))
    return text


def mail_server(text: str) -> dict[str, Any]:
    """such as smtp://HOST:25, smtp+tls://USER:PASSWORD@HOST:587 or smtp+ssl://HOST:465."""
    parts = urlsplit(text)
    _require(parts.scheme in environ.Env.EMAIL_SCHEMES and (parts.hostname or not parts.scheme.startswith("smtp")))
    return dict(environ.Env.email_url_config(text))


def database(text: str) -> dict[str, Any]:
    """such as postgresql://USER:PASSWORD@HOST/NAME, or nothing for SQLite."""
    if not address("postgres://", "postgresql://")(text):
        return {}
    found = dict(environ.Env.db_url_config(text))
    _require(found["NAME"])
    if not (find_spec("psycopg") or find_spec("psycopg2")):
        raise WrongSetting("DATABASE_URL: PostgreSQL needs its driver. Install cluster-portal[postgresql].")
    return found | {"HOST": unquote(found["HOST"])}  # As libpq does, for the folder of a socket.


def time_zone(text: str) -> str:
    """a zone's name, such as America/Sao_Paulo."""
    try:
        return str(zoneinfo.ZoneInfo(text))
    except (KeyError, OSError):
        raise ValueError from None


def long_secret(text: str) -> str:
    """at least 50 random characters; try: openssl rand -hex 32"""
    _require(not text or (len(text) >= 50 and len(set(text)) >= 5))
    return text


def fernet_keys(text: str) -> str:
    """32 random bytes in base64, or several such keys with the newest first; try: openssl rand -base64 32"""
    keys = words(text.replace("+", "-").replace("/", "_"))  # Fernet takes only the URL-safe alphabet.
    _require(keys or not text)
    for key in keys:
        Fernet(key)
    return ",".join(keys)


def picture(text: str) -> Path | None:
    """the path of a PNG, JPEG, WebP or SVG file."""
    path = Path(text).expanduser()
    _require(not text or (path.is_file() and path.suffix.lower() in (".png", ".jpg", ".jpeg", ".webp", ".svg")))
    return path.resolve() if text else None
