"""What loading a file would change. It loads the file, and takes the transaction back."""

from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import User
from core.staff import require_staff
from portal.site_file import Load, SiteFileError, load_site
from portal.site_file.reading import Mistake, Unreadable, parse

MAX_BYTES = 2 * 1024 * 1024
# Nobody else can write to SQLite while the trial lasts.
MAX_TABLES = 1000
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
    if _count_tables(document) > MAX_TABLES:
        words = _("It has more than %d tables. Preview it with: cluster-portal load_site --dry-run FILE")
        return Preview(mistakes=[Mistake(None, words % MAX_TABLES)])
    load = Load(overrule=overrule)
    try:
        with transaction.atomic():
            load_site(document, load)
            transaction.set_rollback(True)
    except SiteFileError as error:
        found = [Mistake(each.line_in(text), str(each)) for each in [error, *error.others][:MAX_MISTAKES]]
        return Preview(mistakes=sorted(found, key=lambda mistake: mistake.line or 0))
    return Preview(load.changed, load.kept)


def _count_tables(document: dict[str, Any]) -> int:
    count, unseen = 0, list[Any]([document])
    while unseen:
        value = unseen.pop()
        if isinstance(value, dict):
            count += 1
            unseen += value.values()
        elif isinstance(value, list):
            unseen += value
    return count
