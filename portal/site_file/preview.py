"""What loading a file would change. It loads the file, and takes the transaction back."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.db import connection, transaction
from django.utils.translation import gettext as _

from accounts.models import User
from core.staff import require_staff
from portal.site_file import Load, SiteFileError, load_site
from portal.site_file.reading import Mistake, Unreadable, parse

MAX_BYTES = 2 * 1024 * 1024
# Nobody else can write to SQLite while the trial lasts.
MAX_SECONDS = 10
MAX_MISTAKES = 20


@dataclass(frozen=True)
class Preview:
    changed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)


def preview_load(text: str, actor: User, *, overrule: bool = False) -> Preview:
    require_staff(actor)
    try:
        document = parse(text)
    except Unreadable as error:
        return Preview(mistakes=[error.mistake])
    load = Load(overrule=overrule)
    try:
        with transaction.atomic(), _within(MAX_SECONDS):
            load_site(document, load)
            transaction.set_rollback(True)
    except TimeoutError:
        words = _("It takes too long to try here. Preview it with: cluster-portal load_site --dry-run FILE")
        return Preview(mistakes=[Mistake(None, words)])
    except SiteFileError as error:
        found = [Mistake(each.line_in(text), str(each)) for each in [error, *error.others][:MAX_MISTAKES]]
        return Preview(mistakes=sorted(found, key=lambda mistake: mistake.line or 0))
    return Preview(load.changed, load.kept)


@contextmanager
def _within(seconds: float) -> Iterator[None]:
    deadline = time.monotonic() + seconds

    def check(execute: Callable[..., Any], sql: str, *args: Any) -> Any:
        if sql.startswith("SELECT") and time.monotonic() >= deadline:  # A rollback must still get through.
            raise TimeoutError
        return execute(sql, *args)

    with connection.execute_wrapper(check):
        yield
