"""The folders that a person goes to often: the site's, their projects', and then their own."""

import posixpath
import re
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.dispatch import Signal
from django.utils.translation import gettext as _

from clusters.models import Login
from core import lossless
from files.models import Bookmark
from files.paths import check_typed
from jobs import folders

MAX_BOOKMARKS = 50
USER = re.compile(r"\$USER\b|\$\{USER\}")

gathering = Signal()
"""`login`'s shortcuts are being listed. A receiver answers with a list of more."""


@dataclass(frozen=True)
class Shortcut:
    name: str
    path: str
    is_own: bool


def shortcuts_of(login: Login) -> list[Shortcut]:
    sites = [
        Shortcut(row["name"], USER.sub(lambda _match: login.unix_name, row["path"]), is_own=False)
        for row in login.cluster.bookmarks
    ]
    listed = {shortcut.path.rstrip("/") for shortcut in sites}
    answers: list[tuple[object, Any]] = list(gathering.send(Login, login=login))
    more: list[Shortcut] = [one for _receiver, some in answers for one in some if one.path not in listed]
    return sites + more + [Shortcut(row.name, row.path, is_own=True) for row in login.bookmarks.all()]


@transaction.atomic
def add_bookmark(login: Login, path: str, name: str = "") -> Shortcut:
    """A folder that has one already is given the new name."""
    path = _tidy(path)
    name = name or lossless.legible(posixpath.basename(path) or path)[:100]
    if not login.bookmarks.filter(path=path).update(name=name):
        if login.bookmarks.count() >= MAX_BOOKMARKS:
            raise ValidationError(_("You have %d bookmarks. Remove one first.") % MAX_BOOKMARKS)
        Bookmark.objects.create(login=login, name=name, path=path)
    return Shortcut(name, path, is_own=True)


def remove_bookmark(login: Login, path: str) -> None:
    login.bookmarks.filter(path=_tidy(path)).delete()


def _tidy(path: str) -> str:
    check_typed(path)
    path = posixpath.normpath(folders.normalise(path))
    return path if path.startswith("/") else f"~/{path}".removesuffix("/.")
