"""Job names. PBS takes few characters in one, so what a person calls the job is kept in a comment."""

import re

from anyascii import anyascii

MAX_LENGTH = 230
LEGAL = re.compile(rf"[\w.+-]{{1,{MAX_LENGTH}}}", re.ASCII)
TITLE = "# Job title: "


def legal_name(title: str) -> str:
    if LEGAL.fullmatch(title):
        return title
    words = re.findall(r"[\w.+-]+", re.sub(r"['`]", "", anyascii(title[: 2 * MAX_LENGTH])), re.ASCII)
    return "_".join(words).lstrip(".+-")[:MAX_LENGTH] or "job"
