"""One event on each line, with whatever looks like a secret taken out."""

import json
import logging
import re
from datetime import UTC, datetime

SECRETS = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|\Z)"
    r"|\b(?:cpt_|gAAAAA)[\w=-]+"  # API tokens, and what is encrypted
    r"|(?<=://)[^\s/:]*:[^\s/]+(?=@)"  # Up to the last @, since a mail login is often an address.
    r"|(?:(?<=/apply/status/)|(?<=/claim/)|(?<=/renew/)|(?<=/password/)|(?<=/new-address/))"
    r"[\w.-]{2,}(?:/[\w-]+)?"  # mailed links
    r"|(?<=/restore/)\d+/[\w-]+"
    r"|(?:(?<=token=)|(?<=ticket=)|(?<=secret=)|(?<=\bcode=)|(?<=password=)|(?<=\bBearer ))[^\s&]+",
    re.DOTALL,
)


def without_secrets(text: str) -> str:
    return SECRETS.sub("[hidden]", text)


def one_line(text: str) -> str:
    """For a terminal. What a person's login files print must not move an administrator's cursor."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in " ".join(text.split()))


class OwnFaults(logging.Filter):
    """aiohttp logs each malformed request as an error, and quotes it. Its sender has been told already."""

    def filter(self, record: logging.LogRecord) -> bool:
        error = record.exc_info[1] if record.exc_info else None
        return type(error).__module__ != "aiohttp.http_exceptions"


class TextFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("{asctime} {levelname} {name}: {message}", style="{")

    def format(self, record: logging.LogRecord) -> str:
        return without_secrets(super().format(record))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        event = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": without_secrets(record.getMessage()),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            event["traceback"] = without_secrets(self.formatException(record.exc_info))
        return json.dumps(event)
