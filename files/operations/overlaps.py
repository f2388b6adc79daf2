"""One operation must not take away what another is working on.

A folder that is emptied while it is being read looks like a smaller folder, so its copy would pass for whole.
"""

import posixpath
from pathlib import PurePosixPath

from django.utils.translation import gettext as _

from core.errors import Conflict
from core.lossless import legible
from files.models import Operation

Kind = Operation.Kind
REMOVING = (Kind.MOVE, Kind.TRASH, Kind.DELETE)


def require_no_overlap(new: Operation) -> None:
    """It goes by the paths as they were given, and knows nothing of links."""
    others = Operation.objects.open().involving(new.source or new.login) | Operation.objects.open().involving(new.login)
    for other in others.exclude(pk=new.pk):
        if contested := _taken_from(new, other) or _taken_from(other, new):
            words = _("Another of your operations is working on %(path)s. Wait until it has ended, or cancel it.")
            raise Conflict(legible(words % {"path": new.place / min(contested)}))


def _taken_from(remover: Operation, other: Operation) -> set[str]:
    if remover.kind not in REMOVING:
        return set()
    removed, contested = _entries(remover), set()
    if (other.source_id or other.login_id) == remover.login_id:
        read = _entries(other)
        contested |= removed & (read | _with_parents(other.folder)) | read & _with_parents(remover.folder)
    if other.login_id == remover.login_id and other.target:
        contested |= removed & _with_parents(other.target_folder)
    return contested


def _entries(operation: Operation) -> set[str]:
    return {posixpath.join(operation.folder, name) for name in operation.names}


def _with_parents(folder: str) -> set[str]:
    return {folder, *map(str, PurePosixPath(folder).parents)}
